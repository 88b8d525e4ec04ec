export default {
  id: "zero-memory",
  name: "zero-memory",
  register(api) {
    // Only an agent's own events name its workspace.
    const on = (name, handler) =>
      api.on(
        name,
        safely((event, { sessionId, workspaceDir }) => {
          const session = sessions.get(sessionId) ?? (workspaceDir && new Session(sessionId, workspaceDir));
          if (session) return handler(event, session);
        }),
      );

    on("before_prompt_build", async ({ prompt }, session) => {
      session.notes.clear();
      await session.prompt("latest", prompt);
      return { appendSystemContext: session.briefing || undefined, prependContext: session.notes.get("latest") };
    });
    on("before_tool_call", async ({ toolName, params }, session) => {
      const blockReason = await session.refusal(toolName, params);
      if (blockReason) return { block: true, blockReason };
    });
    on("after_tool_call", ({ toolName, params, error }, session) => {
      session.keepCall(toolName, params, error ? { failed: true } : {});
    });
    on("after_compaction", async (_, session) => void (await session.compact()));
    on("agent_end", async ({ messages }, session) => {
      const answers = messages.filter(({ role }) => role === "assistant");
      session.keepAnswers(answers.map(({ timestamp, content }) => [timestamp, textOf(content)]));
      await session.tell("stop");
    });
    on("session_end", async (_, session) => void (await session.tell("end")));
  },
};
