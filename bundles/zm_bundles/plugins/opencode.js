const MOST_MESSAGES_A_TURN = 300;

/** Gives the function that finds a session. `describe` asks the client about one. */
function finder(folder, describe, show) {
  return async (id) => {
    const info = sessions.has(id) ? undefined : await safely(describe)(id);
    const own = info?.directory ?? info?.location?.directory ?? folder;
    return sessions.get(id) ?? Object.assign(new Session(id, own, { parent: info?.parentID, show }), { host: folder });
  };
}

/** Throwing is how a plugin refuses a call, so nothing else may. */
async function check(sessionOf, id, tool, args) {
  const refusal = await safely(async () => (await sessionOf(id)).refusal(tool, args))();
  if (refusal) throw new Error(refusal);
}

/** One process may host several folders, each with an instance of this plugin. */
async function endAll(folder) {
  const open = [...sessions].filter(([, session]) => session.host === folder && !session.subagent);
  await Promise.all(open.map(([id, session]) => sessions.delete(id) && session.tell("end")));
}

/** OpenCode 1 and Kilo. */
async function server({ client, directory }) {
  const describe = async (id) => (await client.session.get({ path: { id } })).data;
  const toast = (message) => client.tui.showToast({ body: { message, variant: "info" } });
  const sessionOf = finder(directory, describe, toast);
  const keepAnswers = safely(async (id) => {
    const { data } = await client.session.messages({ path: { id }, query: { limit: MOST_MESSAGES_A_TURN } });
    const answers = data.filter(({ info }) => info.role === "assistant" && !info.summary);
    sessions.get(id).keepAnswers(answers.map(({ info, parts }) => [info.time.created, textOf(parts)]));
  });
  /** /undo only marks a message. It goes, with all after it, when the next prompt is sent. */
  const undone = new Map();
  const noteUndo = safely(async ({ id, revert }) => {
    if (!revert?.messageID || undone.get(id)?.messageID === revert.messageID) return;
    const { messageID } = revert;
    const message = safely(() => client.session.message({ path: { id, messageID } }))();
    undone.set(id, { messageID, message, at: Date.now() / 1000 });
  });
  const keepUndo = safely(async ({ sessionID, messageID }) => {
    if (undone.get(sessionID)?.messageID !== messageID) return;
    const { message, at } = undone.get(sessionID);
    undone.delete(sessionID);
    (await sessionOf(sessionID)).keep({ rewound: (await message).data.info.time.created / 1000, at });
  });
  let stopping; // Nobody waits for an event's handler, so `dispose` does.

  return {
    "chat.message": safely(async ({ sessionID }, { message, parts }) => {
      await (await sessionOf(sessionID)).prompt(message.id, textOf(parts));
    }),
    "experimental.chat.system.transform": safely(({ sessionID }, { system }) => {
      const briefing = sessions.get(sessionID)?.briefing;
      if (briefing) system.push(briefing);
    }),
    "experimental.chat.messages.transform": safely((_, { messages }) => {
      for (const [index, { info, parts }] of messages.entries()) {
        const text = sessions.get(info.sessionID)?.notes.get(info.id);
        const note = { id: `prt_zm_${info.id}`, sessionID: info.sessionID, messageID: info.id, type: "text", text };
        if (text && !parts.some(({ id }) => id === note.id)) {
          messages[index] = { info, parts: [...parts, { ...note, synthetic: true }] };
        }
      }
    }),
    "tool.execute.before": ({ tool, sessionID }, { args }) => check(sessionOf, sessionID, tool, args),
    "tool.execute.after": safely(async ({ tool, sessionID, args }, result) => {
      const outcome = { output: result.output ?? textOf(result.content), status: result.metadata?.exit };
      const note = await (await sessionOf(sessionID)).afterTool(tool, args, outcome);
      if (note) result.output += `\n${note}`;
    }),
    "experimental.session.compacting": safely(async ({ sessionID }, { context }) => {
      const session = await sessionOf(sessionID);
      await keepAnswers(sessionID);
      const anchor = await session.compact();
      if (anchor) context.push(anchor);
    }),
    event: safely(({ event: { type, properties } }) => {
      if (type === "session.updated") noteUndo(properties.info);
      if (type === "message.removed") keepUndo(properties);
      if (type === "session.error" && properties.error?.name !== "MessageAbortedError") {
        sessions.get(properties.sessionID)?.keep({ failure: properties.error?.data?.message });
      }
      const session = type === "session.idle" && sessions.get(properties.sessionID);
      if (!session) return;
      stopping = Promise.all([stopping, keepAnswers(properties.sessionID).then(() => session.tell("stop"))]);
    }),
    dispose: safely(async () => {
      await stopping;
      await endAll(directory);
    }),
  };
}

/** OpenCode 2. Version 1 calls it too, with no hooks to offer. */
async function setup(ctx) {
  if (!ctx.session?.hook) return;
  const { directory } = ctx.location;
  const sessionOf = finder(directory, (sessionID) => ctx.session.get({ sessionID }));
  const on = (host, name, handler) =>
    host.hook(name, safely(async (event) => void (await handler(event, await sessionOf(event.sessionID)))));
  const keepAnswers = safely(async (sessionID, session) => {
    const answers = (await ctx.session.context({ sessionID })).filter(({ type }) => type === "assistant");
    session.keepAnswers(answers.map(({ time, content }) => [time.created, textOf(content)]));
  });

  await on(ctx.session, "prompt", ({ messageID, prompt }, session) => session.prompt(messageID, prompt.text));
  await on(ctx.session, "context", ({ system, messages }, { briefing, notes }) => {
    if (briefing) system.push({ type: "text", text: briefing });
    for (const [index, message] of messages.entries()) {
      const text = notes.get(message.id);
      if (text) messages[index] = { ...message, content: [...message.content, { type: "text", text }] };
    }
  });
  await on(ctx.session, "compaction", async ({ sessionID, system }, session) => {
    await keepAnswers(sessionID, session);
    const text = await session.compact();
    if (text) system.push({ type: "text", text });
  });
  await on(ctx.session, "experimental.idle", async ({ sessionID }, session) => {
    await keepAnswers(sessionID, session);
    await session.tell("stop");
  });
  await ctx.tool.hook("execute.before", ({ tool, sessionID, input }) => check(sessionOf, sessionID, tool, input));
  await on(ctx.tool, "execute.after", async ({ tool, input, status, result }, session) => {
    const outcome = { output: textOf(result?.content), status: result?.metadata?.exit };
    const text = await session.afterTool(tool, input, status === "completed" ? outcome : { failed: true });
    if (text && Array.isArray(result?.content)) result.content = [...result.content, { type: "text", text }];
  });
  return safely(() => endAll(directory));
}

export default { id: "zero-memory", server, setup };
