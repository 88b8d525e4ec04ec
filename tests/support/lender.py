"""A model that answers `zm learn` with given lessons, over the protocols of the clients and of OpenAI."""

import json
import re
import time
from contextlib import contextmanager

from support.mock_model import Handler, MockModel, chat_completion, claude_events, codex_events
from support.real_clients import Run, serving


def lesson(text, *quotes, sure=True, **fields):
    """The turn's number is left for the product to find."""
    usual = {"action": "add", "known": "", "kind": "convention", "cues": ["a cue"], "before": []}
    return usual | {"lesson": text, "sure": sure, "said": [{"turn": 1, "quote": each} for each in quotes], **fields}


def answer(*lessons):
    return json.dumps({"lessons": lessons})


def label_in(request, words):
    """Returns the label of the known lesson or the note that has these words."""
    return re.search(rf"^\[([0-9a-f]{{8}})\] .*{re.escape(words)}", request, re.MULTILINE)[1]


class _Handler(Handler):
    def do_GET(self):
        self.reply("application/json", json.dumps({"data": [{"id": name} for name in self.server.models]}))

    def do_POST(self):
        body, lender = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if "count" in self.path:
            self.reply("application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))
            return
        lender.requests.append(body)
        lender.headers.append(dict(self.headers))
        reply = lender.steps.pop(0) if lender.steps else '{"lessons": [], "notes": []}'
        reply = reply(lender.texts[-1]) if callable(reply) else reply
        time.sleep(lender.delay)
        if isinstance(reply, int):
            error = {"type": "error", "error": {"type": "usage_limit_reached", "message": "Limit reached"}}
            self.reply("application/json", json.dumps(error), reply)
        elif "/chat/completions" in self.path:
            self.reply(*chat_completion({"text": reply}, None, False))
        elif "contents" in body:
            content = {"content": {"role": "model", "parts": [{"text": reply}]}, "finishReason": "STOP"}
            self.reply("text/event-stream", f"data: {json.dumps({'candidates': [content]})}\n\n")
        else:
            step = {"tool": {"name": "StructuredOutput", "input": json.loads(reply)}}
            is_codex = "input" in body
            events = codex_events({"text": reply}, 1, False) if is_codex else claude_events(step, "/", 1, "mock")
            self.reply("text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))


class Lender(MockModel):
    """Each step is an answer, a function from the request to one, or the status of a refusal."""

    def __init__(self, steps):
        super().__init__(steps, "/", _Handler)
        self.headers, self.models, self.delay = [], ["small"], 0

    @property
    def texts(self):
        return Run("", self.requests, "", lambda _body: False).requests


@contextmanager
def lending(*steps):
    with serving(Lender(steps)) as lender:
        yield lender
