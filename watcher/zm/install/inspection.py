"""Checks one installation by using it."""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from zm.base.errors import InvalidInput, ZmError
from zm.base.files import read_text_file
from zm.base.formats import jsonc
from zm.base.json_lines_program import JsonLinesProgram
from zm.base.paths import Paths
from zm.clients.client import Check
from zm.clients.config_entries import Block, BriefingFile, Server, Setting
from zm.clients.table import CLIENTS
from zm.consent.markers import ignore_markers
from zm.install.commands import ENVIRONMENT_KEYS, command_of
from zm.install.installer import Installer
from zm.install.layout import entries_of, is_covered, setup_of
from zm.install.patching import editing, marked_block, merge
from zm.install.record import Installation, read_installations
from zm.memory.fence import SESSION_MARK
from zm.projects.git import is_tracked
from zm.projects.places import locate
from zm.sessions.events import Moment
from zm_shims.wire import REHEARSAL_VARIABLE

_HOOK_SECONDS = 10
_SEE_STATUS = "Run `zm status` for the cause."


class Inspection:
    def __init__(self, installation: Installation, paths: Paths) -> None:
        self._installation = installation
        self._paths = paths
        self._client = CLIENTS[installation.client]
        self._setup = setup_of(installation, paths)
        among = read_installations(paths.installs_file)
        self._entries = entries_of(installation, among, paths)
        self._settings = [each for each in self._entries if isinstance(each, Setting)]
        self._is_covered = is_covered(installation, among)

    def checks(self) -> list[Check]:
        config = self.config()
        if self._is_covered or not config.ok:  # What is in the files is then not ours, and is not run.
            return [config]
        obstacles = [Check("settings", False, obstacle, "Edit that file.") for obstacle in self.obstacles()]
        hook = [self.hook()] if self._client.moments else self._briefing_files()
        return [config, *obstacles, *hook, *self.mcp(), *self._client.checks(self._setup)]

    def proof(self) -> str:
        """Uses the link by which this client gets its memories, and says how that went. Raises ZmError."""
        checks = [self.hook()] if self._client.moments else self._briefing_files() or self.mcp() or [self.config()]
        if not checks[0].ok:
            raise ZmError(f"{self._client.profile.title}: {checks[0].detail}\n{checks[0].remedy}")
        return checks[0].detail

    def left_for_user(self) -> list[str]:
        if self._is_covered:
            title = self._client.profile.title
            return [f"Nothing for {title}: it has zero-memory in every project, so that was not added again."]
        files = dict.fromkeys(entry.file for entry in self._settings if self._installation.project)
        tracked = [f"Do not commit our entries in {file}: they hold your paths." for file in files if is_tracked(file)]
        return [*self.obstacles(), *tracked, *self._client.left_for_user(self._setup)]

    def config(self) -> Check:
        try:
            changes = Installer(self._paths, {}).plan_install([self._installation])
        except InvalidInput as error:
            return Check("config", False, str(error).partition(". Nothing was")[0], "Fix that file.")
        if not changes:
            return Check("config", True, "all entries are in place")
        project = ["--project", self._installation.project] if self._installation.project else []
        remedy = f"Run `zm doctor --fix`, or `{shlex.join(['zm', 'install', self._client.name, *project])}`."
        return Check(
            "config", False, f"missing or out of date: {', '.join(str(each.file) for each in changes)}", remedy
        )

    def obstacles(self) -> list[str]:
        """Returns what in the user's own files keeps our entries from having an effect."""
        found: list[str | None] = []
        for entry in self._settings:
            text = read_text_file(entry.file).text.removeprefix("\ufeff")
            if self._client.refuses_comments and entry.file.suffix == ".json" and jsonc.as_strict_json(text) != text:
                title = self._client.profile.title
                found.append(f"{entry.file} has comments or trailing commas, which {title} refuses.")
            found.append(merge.objection(editing.parse(text, entry.file), entry))
        for block in (entry for entry in self._entries if isinstance(entry, Block)):
            if hidden := marked_block.hidden_by(block):
                found.append(f"{block.file} holds only our block, and some clients read it instead of your {hidden}.")
        return list(dict.fromkeys(filter(None, found)))

    def hook(self) -> Check:
        with tempfile.TemporaryDirectory() as folder:
            try:
                answered = subprocess.run(
                    ["/bin/sh", "-c", self._setup.commands.hook(Moment.SESSION_START)],
                    input=json.dumps(self._client.payload.least_payload("rehearsal", folder)).encode(),
                    capture_output=True,
                    env={"HOME": str(self._paths.home), REHEARSAL_VARIABLE: "1"},
                    timeout=_HOOK_SECONDS,
                )
            except subprocess.TimeoutExpired:
                return Check("hook", False, "the installed hook does not end", _SEE_STATUS)
        if SESSION_MARK.encode() in answered.stdout:
            does = "gets a briefing from" if self._client.profile.can.briefed_at else "reaches"
            return Check("hook", True, f"the installed hook {does} the daemon")
        said = (answered.stderr or answered.stdout).decode(errors="replace").strip() or "nothing"
        return Check("hook", False, f"the installed hook got no briefing, and said: {said}", _SEE_STATUS)

    def _briefing_files(self) -> list[Check]:
        return [_briefing_file(entry.file) for entry in self._entries if isinstance(entry, BriefingFile)]

    def mcp(self) -> list[Check]:
        checks = [self._handshake(entry) for entry in self._settings if isinstance(entry, Server)]
        return sorted(checks, key=lambda check: check.ok)[:1]

    def _handshake(self, entry: Server) -> Check:
        server = merge.installed_server(editing.parse(read_text_file(entry.file).text, entry.file), entry)
        environment = {"HOME": str(self._paths.home), "PATH": os.defpath}
        for key in ENVIRONMENT_KEYS:
            environment |= entry.value.get(key, {})
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "zm", "version": "1"}}
        try:
            with JsonLinesProgram(command_of(server), environment, "/") as program:
                program.call("initialize", hello)
                program.notify("notifications/initialized")
                tools = program.call("tools/list", {})["tools"]
        except OSError as error:
            return Check("mcp", False, f"the installed MCP server fails: {error}", _SEE_STATUS)
        return Check("mcp", True, f"the installed MCP server offers {len(tools)} tools")


def _briefing_file(file: Path) -> Check:
    if SESSION_MARK in read_text_file(file).text:
        return Check("briefing", True, f"{file} holds a briefing")
    return Check("briefing", bool(ignore_markers(locate(str(file.parent)))), f"{file} is empty", _SEE_STATUS)
