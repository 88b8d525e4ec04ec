"""Opens sessions and walks away from them."""

import os
import socket
import time
from typing import NamedTuple

import psutil

from support.machine import eventually
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from zm.daemon import singleton
from zm_shims import daemon_socket as shim


class Footprint(NamedTuple):
    descriptors: int
    threads: int
    children: int


def abandon_sessions(machine, numbers):
    for number in numbers:
        transcript = ClaudeTranscript(machine).say(f"Question {number}")
        for event in ("SessionStart", "UserPromptSubmit"):
            machine.hook("claude", event, transcript.session, transcript_path=str(transcript.path))
        with socket.socket(socket.AF_UNIX) as cut_off:
            cut_off.connect(shim.socket_path(os.fsencode(machine.paths.state)))
            cut_off.sendall(b"ZM 1 hook 5 500\ncla")
        if number % 5 == 0:
            with McpClient(machine) as agent:
                agent.send({"id": 0, "method": "tools/call", "params": {"name": "recall", "arguments": {"query": "x"}}})
                agent.process.kill()


def daemon_of(machine):
    return psutil.Process(singleton.running_pid(machine.paths))


def footprint(machine):
    """Once it has settled."""
    machine.zm("sync")
    daemon = daemon_of(machine)

    def measure():
        return Footprint(daemon.num_fds(), daemon.num_threads(), len(daemon.children()))

    def settled():
        before = measure()
        time.sleep(0.3)
        return before == measure() and before

    return eventually(settled)
