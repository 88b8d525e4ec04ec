export default function (pi) {
  const sessionOf = (ctx) => {
    const id = ctx.sessionManager.getSessionId();
    const transcript = ctx.sessionManager.getSessionFile() ?? null;
    const session = sessions.get(id) ?? new Session(id, ctx.cwd, { transcript });
    return Object.assign(session, { show: (line) => ctx.ui.notify(line, "info") });
  };
  const on = (name, handler) => pi.on(name, safely((event, ctx) => handler(event, sessionOf(ctx))));
  const aside = (content) => (content ? [{ role: "custom", customType: "zero-memory", content, timestamp: 0 }] : []);

  // Not before_agent_start, which a prompt that is typed during a run does not reach.
  on("message_end", async ({ message }, session) => {
    if (message.role === "user") await session.prompt(message.timestamp, textOf(message.content));
  });
  on("context", ({ messages }, { briefing, notes }) => ({
    messages: [
      ...aside(briefing),
      ...messages.flatMap((each) => [each, ...aside(each.role === "user" && notes.get(each.timestamp))]),
    ],
  }));
  on("tool_call", async ({ toolName, input }, session) => {
    const reason = await session.refusal(toolName, input);
    if (reason) return { block: true, reason };
  });
  on("tool_result", async ({ toolName, input, content, isError }, session) => {
    const text = await session.afterTool(toolName, input, { output: textOf(content), failed: isError });
    if (text) return { content: [...content, { type: "text", text }] };
  });
  on("session_compact", async (_, session) => void (await session.compact()));
  on("agent_end", async (_, session) => void (await session.tell("stop")));
  on("session_shutdown", async (_, session) => void (session.opened && (await session.tell("end"))));
}
