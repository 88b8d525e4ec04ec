"""A scratch home with a cleared environment, in which the real commands, hooks and daemon run."""

import fcntl
import json
import os
import pty
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from support.resources import CHECKOUT, need
from zm.base.paths import find_paths
from zm.daemon import singleton
from zm.search.model_files import find_in_cache

SAMPLES = CHECKOUT / "tests/samples"
HOOK_FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "cursor": ".cursor/hooks.json"}
# What installers need to reach their index from behind a proxy or a mirror.
NETWORK = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("PIP_", "UV_", "SSL_")) or name.lower().endswith(("_proxy", "_ca_bundle"))
}


def model_folder():
    need("model")
    return find_in_cache({"HF_HUB_CACHE": str(CHECKOUT / ".cache/models")})


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


class Machine:
    def __init__(self, root, home_name="home"):
        self.root = Path(root)
        self.home = self.root / home_name
        self.home.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": os.defpath, "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"}
        self.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"  # On macOS, HOME does not set it apart.
        self.command = [sys.executable, "-m", "zm"]
        self.project = self.repository("shop")

    @property
    def paths(self):
        return find_paths(self.env)

    def with_model(self):
        self.env["ZM_MODEL_DIR"] = str(model_folder())
        return self

    def git(self, *arguments, cwd=None):
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd or self.project, env=self.env, check=True, capture_output=True).stdout

    def repository(self, name, remote=None):
        folder = self.root / name
        folder.mkdir(parents=True)
        self.git("init", "-q", "-b", "main", cwd=folder)
        self.git("commit", "-q", "--allow-empty", "-m", "Start", cwd=folder)
        if remote:
            self.git("remote", "add", "origin", remote, cwd=folder)
        return folder

    def run(self, *arguments, cwd=None, env=None, stdin=""):
        return subprocess.run(
            [*self.command, *map(str, arguments)],
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def expect_relay(self):
        """Called before `zm mcp` starts, which on this kind of machine starts the daemon by itself."""

    def zm(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments, **options):
        return json.loads(self.zm(*arguments, "--json", **options))

    def refusal(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode != 0, done.stdout
        assert "Traceback" not in done.stderr
        return done.stderr

    def on_terminal(self, *arguments, typed, cwd=None):
        """Returns all that it printed."""
        ours, theirs = pty.openpty()
        with open(ours, "wb", buffering=0) as keyboard, open(theirs) as terminal:
            keyboard.write(typed.encode())
            options = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            command = [*self.command, *map(str, arguments)]
            done = subprocess.run(command, cwd=cwd or self.project, env=self.env, timeout=120, **options)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def remember(self, text, *flags, **options):
        return self.json("remember", text, *flags, **options)["memory_id"]

    def recalled(self, query, **options):
        return [memory["content"] for memory in self.json("recall", query, **options)["memories"]]

    def install(self, *clients):
        self.zm("install", *clients or ("claude", "codex"), "--no-model")
        # So that the first hook does not have to start it, which a busy machine may not manage in time.
        self.zm("status")
        return self

    def hook_command(self, client, event):
        item = json.loads((self.home / HOOK_FILES[client]).read_text())["hooks"][event][-1]
        return item.get("hooks", [item])[0]["command"]

    def raw_hook(self, client, event, payload):
        command = self.hook_command(client, event)
        # Without its `|| true`, which would hide the shim's own status.
        done = subprocess.run(
            command.rpartition(" || ")[0], shell=True, input=payload, env=self.env, capture_output=True, timeout=30
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def hook(self, client, event, session="s1", cwd=None, **fields):
        """Runs the installed command with the client's recorded payload."""
        payload = json.loads((SAMPLES / client / f"{event}.json").read_text())
        payload |= {"session_id": session, "cwd": str(cwd or self.project), "transcript_path": None, **fields}
        return HookOutput(self.raw_hook(client, event, json.dumps(payload).encode()))

    def rows(self, query):
        with closing(sqlite3.connect(self.paths.store_file)) as store:
            return store.execute(query).fetchall()

    def captured(self, role="user"):
        self.zm("sync")
        return [text for (text,) in self.rows(f"SELECT text FROM turns WHERE role = '{role}' ORDER BY position")]

    def configure(self, **settings):
        self.paths.config_file.parent.mkdir(parents=True, exist_ok=True)
        self.paths.config_file.write_text(json.dumps(settings))

    def write_consent(self, content):
        self.paths.ingest_file.parent.mkdir(parents=True, exist_ok=True)
        self.paths.ingest_file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())

    def stored_bytes(self):
        """Of every file that zero-memory has written."""
        folders = (self.paths.data, self.paths.state, self.paths.config_file.parent)
        while True:
            with suppress(FileNotFoundError):  # A backup that is being made is renamed.
                files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
                return b"\n".join(file.read_bytes() for file in files)

    def close(self):
        # A hook that timed out may have left a daemon that is still starting.
        start_lock = self.paths.state / "start.lock"
        if start_lock.is_file():
            with start_lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
        singleton.stop(self.paths)


class HookOutput:
    def __init__(self, text):
        self.text = text
        parsed = json.loads(text) if text.startswith("{") else {}
        self.fields = set(parsed)
        self.for_model = parsed.get("hookSpecificOutput", {}).get("additionalContext", "")
        self.for_person = parsed.get("systemMessage", "")
