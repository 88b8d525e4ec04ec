let root = {};

function sessionOf({ conversationId, agentId, parentAgentId }) {
  const id = (parentAgentId ? agentId : root.id) ?? conversationId;
  return sessions.get(id) ?? new Session(id, root.folder, { parent: parentAgentId ? root.id : undefined });
}

function outcomeOf({ output, isError }) {
  const results = Array.isArray(output) ? output : [{ result: output }];
  const texts = results.map(({ result, error }) => `${typeof result === "string" ? result : JSON.stringify(result)}\n${error ?? ""}`);
  return { output: texts.join("\n"), failed: Boolean(isError) || results.some(({ success }) => success === false) };
}

export default {
  name: "zero-memory",
  manifest: { capabilities: ["hooks"] },
  setup(_, ctx) {
    root = { id: ctx?.session?.sessionId, folder: ctx?.workspaceInfo?.rootPath ?? process.cwd() };
  },
  hooks: {
    beforeModel: safely(async ({ snapshot, request }) => {
      const session = sessionOf(snapshot);
      const prompts = request.messages.filter(({ role, content }) => role === "user" && /^\s*<user_/.test(textOf(content)));
      const latest = prompts.at(-1);
      if (latest && latest.id !== session.latestPrompt) {
        session.latestPrompt = latest.id;
        await session.prompt(latest.id, textOf(latest.content));
      }
      const first = request.messages.find(({ role }) => role === "user");
      const parts = (text) => (text ? [{ type: "text", text }] : []);
      const messages = request.messages.map((each) => ({
        ...each,
        content: [...parts(each === first && session.briefing), ...each.content, ...parts(session.notes.get(each.id))],
      }));
      return { messages };
    }),
    afterModel: safely(({ snapshot, assistantMessage }) => {
      const answer = textOf(assistantMessage.content);
      if (answer) sessionOf(snapshot).keep({ answer });
    }),
    beforeTool: safely(async ({ snapshot, toolCall, input }) => {
      const reason = await sessionOf(snapshot).refusal(toolCall.toolName, input);
      if (reason) return { skip: true, reason };
    }),
    afterTool: safely(async ({ snapshot, toolCall, input, result }) => {
      const appendContext = await sessionOf(snapshot).afterTool(toolCall.toolName, input, outcomeOf(result));
      if (appendContext) return { appendContext };
    }),
    afterRun: safely(async ({ snapshot }) => void (await sessionOf(snapshot).tell("stop"))),
  },
};
