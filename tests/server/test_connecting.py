"""`zm connect`, `zm login`, and what is said when the server is unwell."""

import json
import signal

import pytest

from support.machine import CHECKOUT, eventually
from support.proxy import Proxy
from support.team_server import TeamServer


def test_with_no_server_nothing_is_said(installed):
    installed.remember("Carts expire after a day.")
    status, start = installed.json("status"), installed.hook("claude", "SessionStart")
    assert (status["server"], status["outbox"]) == (None, 0)
    assert "server" not in start.text + installed.zm("sync")
    assert "server" not in [check["name"] for check in json.loads(installed.run("doctor", "--json").stdout)["checks"]]
    assert "zm connect" in installed.refusal("login", "--token", "x")


def test_connect_checks_the_server_and_says_what_goes_there(one_server, machine):
    machine.configure(somethingElse=1)
    machine.remember("Carts expire after a day.")
    machine.remember("I like tabs.", "--scope", "personal")
    with Proxy() as other:
        other.mischief = lambda *_: (200, {})
        assert "does not answer as zero-memory does" in machine.refusal("connect", other.url)
    assert "server-down" in machine.refusal("connect", other.url)
    assert "https" in machine.refusal("connect", "http://memory.example.com")
    assert "hunter2" not in machine.refusal("connect", "https://dev:hunter2@memory.example.com")
    assert machine.json("status")["server"] is None

    said = machine.zm("connect", f" 127.0.0.1:{one_server.port}/mcp/ ")
    assert "Nothing syncs" in said and "this machine: shop, personal and core memories, captured turns." in said
    assert json.loads(machine.paths.config_file.read_text()) == {
        "somethingElse": 1,
        "serverUrl": f"{one_server.url}/mcp",
    }
    assert "does not accept that token" in machine.refusal("login", "--token", "zm_wrong")
    machine.zm("disconnect")
    assert machine.json("status")["server"] is None and machine.recalled("carts")


def test_a_token_goes_only_to_the_server_that_issued_it(one_server, machine):
    dev = one_server.user("dev")
    with Proxy(one_server.url) as first, Proxy(one_server.url) as second:
        dev.at(first.url).sign_in_on(machine)
        first.mischief = lambda path, _: (307, {"Location": second.url + path})
        assert "server-error" in machine.refusal("sync")
        assert "unauthenticated" in machine.refusal("sync", env={"ZM_SERVER_URL": second.url})
        machine.zm("connect", second.url)
        assert "unauthenticated" in machine.refusal("sync")
        machine.zm("logout")
        assert second.seen and dev.token not in str(second.seen)


def test_a_token_goes_in_the_keyring_where_there_is_one(one_server, machine):
    dev, keyring = one_server.user("dev"), machine.home / "keyring.json"
    machine.zm("connect", one_server.url)
    forgetful = {"PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring"}
    assert machine.json("login", "--token", dev.token, env=forgetful)["stored_in"] == str(machine.paths.login_file)

    config = machine.home / ".config/python_keyring/keyringrc.cfg"
    config.parent.mkdir()
    config.write_text(f"[backend]\ndefault-keyring=file_keyring.Keyring\nkeyring-path={CHECKOUT}/tests/support\n")
    assert machine.json("login", "--token", dev.token, env={"PYTHON_KEYRING_BACKEND": ""})["stored_in"] == "keyring"
    assert dev.token.encode() not in machine.stored_bytes() and dev.token in keyring.read_text()
    machine.zm("daemon", "restart")
    assert machine.json("status")["server"]["state"] == "ok"
    machine.zm("logout")
    assert dev.token not in keyring.read_text() and dev.post("/sync/identity").status_code == 401


@pytest.mark.parametrize(
    ("state", "remedy"),
    [
        ("server-down", "Start it"),
        ("unauthenticated", "zm login"),
        ("server-error", "its log"),
        ("timeout", "its load"),
    ],
)
def test_each_fault_is_one_line_with_its_remedy(installed, state, remedy):
    with TeamServer(installed) as server, Proxy(server.url) as proxy:
        dev = server.user("dev")
        dev.at(proxy.url if state == "server-error" else server.url).sign_in_on(installed)
        installed.zm("sync")
        assert "team server" not in installed.hook("claude", "SessionStart", session="well").text
        if state == "server-down":
            server.kill()
        elif state == "unauthenticated":
            server.admin("remove-token", server.admin("list-tokens")["tokens"][0]["id"])
        elif state == "server-error":
            proxy.mischief = lambda *_: (500, {})
        else:
            server.process.send_signal(signal.SIGSTOP)

        installed.remember("Carts expire after a day.")
        eventually(lambda: state in installed.zm("brief"))
        start, status = installed.hook("claude", "SessionStart"), installed.json("status")
        assert "Carts expire after a day." in start.for_model
        assert (status["server"]["state"], status["outbox"]) == (state, 1)
        for text in (start.for_model, start.for_person, installed.run("doctor").stdout, *status["problems"]):
            (line,) = (line for line in text.splitlines() if f"({state})" in line)
            assert remedy in line

        if state == "timeout":
            server.process.send_signal(signal.SIGCONT)
            eventually(lambda: installed.json("status")["server"]["state"] == "ok")
            eventually(dev.contents)
