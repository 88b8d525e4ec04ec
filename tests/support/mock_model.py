"""A scripted model on loopback that speaks Anthropic Messages, OpenAI Responses and, for Hermes, chat completions.

Every request body is kept in `requests`.

A script is a list. Each main-loop request takes the next step; after the
last one the model says "Done.". A step without a tool call ends the turn.

    {"text": "..."}                                     may accompany any call below
    {"shell": "make test"}                              Bash | exec_command
    {"read": "a.py"}                                    Read | exec_command running cat
    {"edit": {"path": "a.py", "old": "x", "new": "y"}}  Edit | apply_patch (give whole lines)
    {"write": {"path": "b.py", "content": "..."}}       Write | apply_patch
    {"mcp": {"server": "s", "tool": "t", "arguments": {}}}
    {"tool": {"name": "Agent", "input": {}}}            any tool, by the client's own name
    {"refuse": {"type": "..."}, "status": 429}          an error in place of an answer

Modifiers: "delay": seconds before replying; "only": "claude" or "codex" (skipped
for the other); "compact": true reports a nearly full context window, so the client
compacts before its next request (Claude Code needs history to summarise: put two
steps before it). Summary requests get SUMMARY, other side requests (those that
offer no tools) get "Done."; neither uses up a step. Subagents draw on the same list.
"""

import json
import os
import shlex
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "Mock summary of the conversation so far."
NORMAL_TOKENS = 100
FULL_TOKENS = {"claude": 975_000, "codex": 250_000}
SUMMARY_MARKERS = {
    "claude": "create a detailed summary of",
    "codex": "CONTEXT CHECKPOINT COMPACTION",
}


def is_summary_request(client, body):
    """Tell whether a recorded request body asks for a compaction summary."""
    if client == "hermes":
        return not body.get("tools")
    items = body.get("messages" if client == "claude" else "input", [])
    last_user = [item for item in items if item.get("role") == "user"][-1:]
    return SUMMARY_MARKERS[client] in json.dumps(last_user)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def claude_call(step, cwd):
    """Return the step's (tool name, input) for Claude Code, or None."""
    if "shell" in step:
        return "Bash", {"command": step["shell"]}
    if "read" in step:
        return "Read", {"file_path": os.path.join(cwd, step["read"])}
    if "edit" in step:
        edit = step["edit"]
        path = os.path.join(cwd, edit["path"])
        return "Edit", {"file_path": path, "old_string": edit["old"], "new_string": edit["new"]}
    if "write" in step:
        write = step["write"]
        return "Write", {"file_path": os.path.join(cwd, write["path"]), "content": write["content"]}
    if "mcp" in step:
        mcp = step["mcp"]
        return f"mcp__{mcp['server']}__{mcp['tool']}", mcp.get("arguments", {})
    if "tool" in step:
        return step["tool"]["name"], step["tool"].get("input", {})
    return None


def claude_events(step, cwd, tokens, model):
    usage = {"input_tokens": tokens, "output_tokens": 10}
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": usage,
    }
    yield {"type": "message_start", "message": message}
    call = claude_call(step, cwd)
    blocks = []
    if "text" in step or not call:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": step.get("text", "Done.")}))
    if call:
        blocks.append(
            (
                {"type": "tool_use", "id": new_id("toolu"), "name": call[0], "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call[1])},
            )
        )
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": usage}
    yield {"type": "message_stop"}


def codex_call(step):
    """Return the step's Responses output item for Codex, or None."""

    def function(name, arguments, namespace=None):
        item = {
            "type": "function_call",
            "id": new_id("fc"),
            "call_id": new_id("call"),
            "name": name,
            "arguments": json.dumps(arguments),
        }
        return {**item, "namespace": namespace} if namespace else item

    def patch(*lines):
        return {
            "type": "custom_tool_call",
            "id": new_id("ctc"),
            "call_id": new_id("call"),
            "name": "apply_patch",
            "input": "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""]),
        }

    def signed(sign, text):
        return [sign + line for line in text.splitlines()]

    if "shell" in step:
        return function("exec_command", {"cmd": step["shell"], "login": False})
    if "read" in step:
        return function("exec_command", {"cmd": f"cat {shlex.quote(step['read'])}", "login": False})
    if "edit" in step:
        edit = step["edit"]
        return patch(f"*** Update File: {edit['path']}", "@@", *signed("-", edit["old"]), *signed("+", edit["new"]))
    if "write" in step:
        write = step["write"]
        return patch(f"*** Add File: {write['path']}", *signed("+", write["content"]))
    if "mcp" in step:
        mcp = step["mcp"]
        namespace = "mcp__" + mcp["server"].replace("-", "_")
        return function(mcp["tool"], mcp.get("arguments", {}), namespace)
    if "tool" in step:
        tool = step["tool"]
        return function(tool["name"], tool.get("input", {}), tool.get("namespace"))
    return None


def in_code_mode(body):
    """Newer Codex models get one JavaScript `exec` tool, declared inside `input`."""
    return any(item.get("type") == "additional_tools" and item.get("tools") for item in body.get("input", []))


def as_code(call):
    """Wrap a Codex tool call in the `exec` tool."""
    name = "__".join(filter(None, [call.get("namespace"), call["name"]]))
    argument = call.get("arguments") or json.dumps(call["input"])
    return {
        "type": "custom_tool_call",
        "id": new_id("ctc"),
        "call_id": call["call_id"],
        "name": "exec",
        "input": f"text(await tools.{name}({argument}));",
    }


def codex_events(step, tokens, code_mode):
    response_id = new_id("resp")
    yield {"type": "response.created", "response": {"id": response_id}}
    call = codex_call(step)
    if call and code_mode and "tool" not in step:
        call = as_code(call)
    if "text" in step or not call:
        content = [{"type": "output_text", "text": step.get("text", "Done.")}]
        item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
        yield {"type": "response.output_item.done", "item": item}
    if call:
        yield {"type": "response.output_item.done", "item": call}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    yield {"type": "response.completed", "response": {"id": response_id, "usage": usage}}


def hermes_call(step):
    """Return the step's (tool name, arguments) for Hermes, or None."""
    if "shell" in step:
        return "terminal", {"command": step["shell"]}
    if "read" in step:
        return "read_file", {"path": step["read"]}
    if "write" in step:
        return "write_file", step["write"]
    if "mcp" in step:
        mcp = step["mcp"]
        return f"mcp__{mcp['server'].replace('-', '_')}__{mcp['tool']}", mcp.get("arguments", {})
    return (step["tool"]["name"], step["tool"].get("input", {})) if "tool" in step else None


def chat_completion(step, call, streams, tokens=NORMAL_TOKENS):
    """Return the content type and the text of the response."""
    message, finish = {"role": "assistant", "content": step.get("text", "Done.")}, "stop"
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        calls = [{"index": 0, "id": new_id("call"), "type": "function", "function": function}]
        message, finish = {"role": "assistant", "content": step.get("text"), "tool_calls": calls}, "tool_calls"
    usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}

    def envelope(kind, **choice):
        head = {"id": "mock", "object": kind, "created": 0, "model": "mock"}
        head |= {"usage": usage} if "finish_reason" in choice else {}
        return json.dumps(head | {"choices": [{"index": 0, **choice}]})

    if not streams:
        return "application/json", envelope("chat.completion", message=message, finish_reason=finish)
    chunks = [
        envelope("chat.completion.chunk", delta=message),
        envelope("chat.completion.chunk", delta={}, finish_reason=finish),
    ]
    return "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])


class MockModel(ThreadingHTTPServer):
    """The server. Its base URL is `url`; run it with serve_forever()."""

    def __init__(self, steps, cwd, handler=None):
        super().__init__(("127.0.0.1", 0), handler or Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.steps = list(steps)
        self.cwd = os.path.abspath(cwd)
        self.lock = threading.Lock()

    def answer(self, client, body):
        """Record the request and return the step that answers it."""
        with self.lock:
            self.requests.append(body)
            if is_summary_request(client, body):
                return {"text": f"<summary>{SUMMARY}</summary>" if client == "claude" else SUMMARY}
            self.steps = [step for step in self.steps if step.get("only", client) == client]
            offers_tools = body.get("tools") or in_code_mode(body)
            return self.steps.pop(0) if self.steps and offers_tools else {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path == "/v1/messages/count_tokens":
            self.reply("application/json", json.dumps({"input_tokens": NORMAL_TOKENS}))
            return
        client = {"/v1/messages": "claude", "/v1/responses": "codex", "/v1/chat/completions": "hermes"}.get(path)
        if client is None:
            self.send_error(404)
            return
        body = json.loads(raw)
        step = self.server.answer(client, body)
        time.sleep(step.get("delay", 0))
        if "refuse" in step:
            self.reply("application/json", json.dumps({"type": "error", "error": step["refuse"]}), step["status"])
            return
        if client == "hermes":
            self.reply(*chat_completion(step, hermes_call(step), body.get("stream")))
            return
        tokens = FULL_TOKENS[client] if step.get("compact") else NORMAL_TOKENS
        if client == "claude":
            events = claude_events(step, self.server.cwd, tokens, body.get("model"))
        else:
            events = codex_events(step, tokens, in_code_mode(body))
        self.reply("text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))

    def do_GET(self):
        self.send_error(404)

    do_CONNECT = do_GET

    def reply(self, content_type, text, status=200):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
