"""Speaks MCP to `zm mcp` a line at a time, so that a test can stop the daemon between any two."""

import itertools
import json
import subprocess


class McpClient:
    def __init__(self, machine, name="test-client", cwd=None, env=None, roots=None):
        self.roots = roots
        machine.expect_relay()
        self.process = subprocess.Popen(
            [*machine.command, "mcp"],
            cwd=cwd or machine.project,
            env=machine.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ids = itertools.count(1)
        hello = {"protocolVersion": "2025-06-18", "clientInfo": {"name": name, "version": "1"}}
        hello["capabilities"] = {"roots": {}} if roots else {}
        self.instructions = self.request("initialize", hello)["result"]["instructions"]
        self.send({"method": "notifications/initialized"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=40)
        finally:
            self.process.kill()

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def request(self, method, params):
        request_id = next(self._ids)
        self.send({"id": request_id, "method": method, "params": params})
        while (reply := self.receive()).get("method") == "roots/list":
            self.send({"id": reply["id"], "result": {"roots": [{"uri": root.as_uri()} for root in self.roots]}})
        assert reply["id"] == request_id
        return reply

    def _result(self, tool, arguments):
        reply = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert "result" in reply, reply
        result = reply["result"]
        return result, json.loads(result["content"][0]["text"])

    def call(self, tool, /, **arguments):
        result, first_block = self._result(tool, arguments)
        assert not result.get("isError"), first_block
        assert result["structuredContent"] == first_block
        return first_block

    def error(self, tool, /, **arguments):
        result, first_block = self._result(tool, arguments)
        assert result["isError"]
        return first_block["error"]
