let root = {};

const isPrompt = ({ role, content }) => role === "user" && /^\s*<user_/.test(textOf(content));

function sessionOf({ conversationId, agentId, parentAgentId }) {
  const id = (parentAgentId ? agentId : root.id) ?? conversationId;
  return sessions.get(id) ?? new Session(id, root.folder, { parent: parentAgentId ? root.id : undefined });
}

function outcomeOf({ output, isError }) {
  const results = Array.isArray(output) ? output : [{ result: output }];
  const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const texts = results.map(({ result, error }) => `${written(result)}\n${error ?? ""}`);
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
      const latest = request.messages.findLast(isPrompt);
      if (latest && latest.id !== session.latestPrompt) {
        session.latestPrompt = latest.id;
        await session.prompt(latest.id, textOf(latest.content));
      }
      const { briefing, notes } = session;
      const first = request.messages.find(({ role }) => role === "user");
      const parts = (text) => (text ? [{ type: "text", text }] : []);
      const messages = request.messages.map((each) => ({
        ...each,
        content: [...parts(each === first && briefing), ...each.content, ...parts(notes.get(each.id))],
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
