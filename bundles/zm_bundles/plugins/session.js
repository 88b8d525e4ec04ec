// zero-memory's plugin. `zm install` writes this file, and overwrites changes.
// It passes the client's events to the hook shim, and the replies back. The daemon decides what is said and kept.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";

const DEADLINE_MS = 2000; // The shim has a shorter one of its own.
const GUARD_DEADLINE_MS = 3000; // Without a daemon, the shim takes longer to get the guard's verdict.
const UNANSWERED_MS = 1000;
const JUST_NOW_MS = 100;
const MOST_UNSENT = 2000;
const MOST_AT_ONCE = 2 << 20;
const MOST_SESSIONS = 500;

let unsent = []; // In RAM, until a daemon has taken it.
let unansweredAt = 0;
const sessions = new Map();

/** Resolves in time, and with an object, whatever becomes of the shim. */
function runShim(moment, payload) {
  return new Promise((resolve) => {
    const [program, ...words] = SETUP.shim;
    const shim = spawn(program, [...words, moment, SETUP.state], { stdio: ["pipe", "pipe", "ignore"] });
    const chunks = [];
    const finish = () => {
      clearTimeout(timer);
      shim.kill("SIGKILL");
      resolve(Buffer.concat(chunks).toString());
    };
    const timer = setTimeout(finish, moment === "before-tool" ? GUARD_DEADLINE_MS : DEADLINE_MS);
    shim.on("error", finish).on("close", finish);
    shim.stdout.on("data", (chunk) => chunks.push(chunk));
    shim.stdin.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then((reply) => Object(JSON.parse(reply)))
    .catch(() => ({}));
}

function textOf(content) {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  const typed = content.filter((part) => part?.type === "text" && !part.synthetic && !part.ignored);
  return typed.map((part) => part.text).join("\n\n");
}

/** Whether a memory may be waiting for this command. Each line of the daemon's file has the words of one. */
async function isAwaited(tool, args) {
  if (!SETUP.shell.includes(tool)) return false;
  const [call, awaited] = [JSON.stringify(args), await readFile(SETUP.awaited, "utf8").catch(() => "")];
  const lines = awaited.split("\n").slice(0, -1);
  return lines.some((line) => line.split(" ").every((word) => call.includes(word)));
}

/** No fault of ours may show as the client's, or block a tool. */
function safely(handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch {
      return undefined;
    }
  };
}

/** Briefings are added to each request and never stored by the client, so a new process needs them anew. */
class Session {
  briefing = "";
  notes = new Map(); // Task briefings, by the prompt that they follow.
  keptUpTo = Date.now();

  constructor(id, folder, { parent, transcript, show } = {}) {
    Object.assign(this, { id: parent ?? id, ownId: id, folder, subagent: Boolean(parent), transcript, show });
    sessions.set(id, this);
    if (sessions.size > MOST_SESSIONS) sessions.delete(sessions.keys().next().value);
  }

  async tell(moment, fields = {}) {
    let size = 0;
    const batch = unsent.filter((each) => (size += each.size) <= MOST_AT_ONCE);
    const about = { session_id: this.id, cwd: this.folder, subagent: this.subagent, transcript_path: this.transcript };
    const began = Date.now();
    const reply = await runShim(moment, { ...about, agent_id: this.ownId, ...fields, unsent: batch });
    if (Date.now() - began > UNANSWERED_MS) unansweredAt = Date.now();
    if (reply.taken) unsent = unsent.filter((each) => !batch.includes(each));
    if (reply.line && this.show) safely(this.show)(reply.line);
    return reply;
  }

  keep(fields) {
    const size = JSON.stringify(fields).length;
    if (this.transcript !== undefined || size > MOST_AT_ONCE || (this.subagent && !fields.tool)) return;
    unsent.push({ key: randomUUID(), session_id: this.id, cwd: this.folder, at: Date.now() / 1000, size, ...fields });
    if (unsent.length > MOST_UNSENT) unsent.shift();
  }

  keepCall(tool, args, outcome) {
    if (SETUP.mirrored.includes(tool) || /zero.memory/.test(tool)) this.keep({ tool, args, ...outcome });
  }

  /** Of `answers`, which are [time in milliseconds, text], those that have not been kept yet. */
  keepAnswers(answers) {
    const since = this.keptUpTo;
    for (const [time, answer] of answers.filter(([time, answer]) => time > since && answer)) {
      this.keep({ answer, at: time / 1000 });
      this.keptUpTo = Math.max(this.keptUpTo, time);
    }
  }

  open(source) {
    const told = this.tell(this.subagent ? "subagent-start" : "session-start", { source });
    this.notes.clear();
    return (this.opened = told.then((reply) => (this.briefing = reply.context ?? "")));
  }

  async prompt(key, prompt) {
    await (this.opened ?? this.open("clear"));
    if (!prompt || this.subagent) return;
    this.keep({ prompt });
    if (Date.now() - unansweredAt < JUST_NOW_MS) return; // One wait is enough for a prompt.
    const { context } = await this.tell("prompt", { prompt });
    if (context) this.notes.set(key, context);
  }

  /** Returns the anchor. */
  async compact() {
    const { context } = await this.tell("before-compaction");
    await this.open("compact");
    return context;
  }

  async refusal(tool, args) {
    if (!(SETUP.checksCalls ? SETUP.watched.includes(tool) : await isAwaited(tool, args))) return;
    return (await this.tell("before-tool", { tool, args })).refusal;
  }

  /** Returns a note for the model. `outcome` has `output`, and may have `failed` and `status`. */
  async afterTool(tool, args, outcome) {
    this.keepCall(tool, args, outcome);
    if (SETUP.watched.includes(tool)) return (await this.tell("after-tool", { tool, args, ...outcome })).context;
  }
}
