import asyncio
import base64
import hashlib
import json
import os
import stat
import subprocess

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from support.browser import browser_page, sign_in
from support.proxy import Proxy
from support.team_server import HTTP, PASSWORD, REMOTE, Person, TeamServer

VERIFIER = "v" * 50
CALLBACK = "http://127.0.0.1:9/callback"


class Program:
    """An OAuth client that takes each step by hand."""

    def __init__(self, url, **metadata):
        self.url = url
        metadata = {"redirect_uris": ["http://127.0.0.1:1/callback"], "token_endpoint_auth_method": "none"} | metadata
        self.registered = HTTP.post(f"{url}/oauth/register", json=metadata).raise_for_status().json()
        self.id = self.registered["client_id"]

    def authorize(self, **query):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
        usual = {"client_id": self.id, "redirect_uri": CALLBACK, "response_type": "code", "state": "s1"}
        pkce = {"code_challenge": challenge, "code_challenge_method": "S256"}
        return HTTP.get(f"{self.url}/oauth/authorize", params=usual | pkce | query)

    def page(self, **query):
        return self.url + self.authorize(**query).headers["Location"]

    def code(self, name, **query):
        answer = HTTP.post(self.page(**query), data={"name": name, "password": PASSWORD})
        return httpx.URL(answer.headers["Location"]).params["code"]

    def token(self, **form):
        return HTTP.post(f"{self.url}/oauth/token", data={"client_id": self.id} | form).json()

    def redeem(self, code, **form):
        usual = {"grant_type": "authorization_code", "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        return self.token(code=code, **usual | form)

    def refresh(self, tokens):
        return self.token(grant_type="refresh_token", refresh_token=tokens["refresh_token"])

    def works(self, tokens):
        return Person(self.url, "", tokens["access_token"]).post("/sync/identity").is_success


def test_the_official_client_signs_in_with_each_step_on_another_server(postgres, machine):
    database = postgres.new_database()
    with (
        TeamServer(machine, database) as one,
        TeamServer(machine, database) as two,
        Proxy(one.url, two.url) as balancer,
    ):
        dev = one.user("dev")
        dev.call("promote_rule", memory_id=dev.remember("Answer in English.", scope="personal"))
        browsing = []

        def in_browser(url):
            with browser_page() as page:
                page.goto(url)
                assert "<b>Editor</b>" in page.inner_text("main") and "a program on this computer" in page.inner_text(
                    "main"
                )
                sign_in(page, dev.name, "wrong password")
                assert "do not match" in page.get_by_role("alert").inner_text()
                sign_in(page, dev.name.upper(), PASSWORD)
                page.wait_for_url("**/callback*")

        async def open_url(url):
            browsing.append(asyncio.create_task(asyncio.to_thread(in_browser, url)))

        async def use():
            def unproxied(**options):
                return httpx2.AsyncClient(trust_env=False, timeout=60, **options)

            auth = BrowserAuth("<b>Editor</b>", open_url=open_url, http_client_factory=unproxied)
            async with (
                unproxied(auth=auth) as http,
                Client(streamable_http_client(f"{balancer.url}/mcp", http_client=http)) as client,
            ):
                assert "Answer in English." in client.instructions
                opened = await client.call_tool(
                    "build_context", {"topic": "x", "project_hint": REMOTE, "conversation_id": "c"}
                )
                thread = opened.structured_content["session"]["thread"]
                await client.call_tool("remember", {"content": "Carts expire after a day.", "thread": thread})
                found = await client.call_tool("recall", {"query": "carts", "thread": thread})
            await asyncio.gather(*browsing)
            return found.structured_content["memories"]

        assert [each["content"] for each in asyncio.run(asyncio.wait_for(use(), 120))] == ["Carts expire after a day."]
        assert len(browsing) == 1


def test_zm_login_uses_the_browser_refreshes_and_revokes(one_server, machine):
    dev = one_server.user("dev")
    machine.zm("connect", one_server.url.replace("127.0.0.1", "localhost"))
    command = [*machine.command, "login", "--no-open"]
    with browser_page() as page:
        for choice in ("Deny", "Allow"):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            with subprocess.Popen(command, env=machine.env, cwd=machine.project, **pipes) as login:
                try:
                    page.goto(next(line for line in login.stderr if line.startswith("http")))
                    if choice == "Deny":
                        page.get_by_role("button", name="Deny").click()
                    else:
                        sign_in(page, dev.name, PASSWORD)
                    assert login.wait(60) == (choice == "Deny")
                    said = login.stdout.read()
                finally:
                    login.kill()
    assert f"as {dev.name}" in said and "no keyring" in said
    assert stat.S_IMODE(os.stat(machine.paths.login_file).st_mode) == 0o600

    def stored():
        return next(iter(json.loads(machine.paths.login_file.read_text()).values()))["tokens"]

    first = stored()
    with one_server.sql() as sql:
        own = "SELECT id FROM grants WHERE user_name = ? AND client_id != 'zm'"
        sql.run(f"UPDATE tokens SET expires_at = 1 WHERE kind = 'access' AND grant_id IN ({own})", dev.name)
    machine.remember("Carts expire after a day.")
    machine.zm("sync")
    second = stored()
    assert dev.contents() == ["Carts expire after a day."] and second["refresh_token"] != first["refresh_token"]

    assert machine.json("logout")["revoked"]
    assert Person(one_server.url, "", second["access_token"]).post("/sync/identity").status_code == 401
    assert second["access_token"].encode() not in machine.stored_bytes()


def test_discovery_leads_to_the_documented_paths(one_server):
    resource = HTTP.get(f"{one_server.url}/.well-known/oauth-protected-resource").json()
    assert resource["resource"] == f"{one_server.url}/mcp"
    issuer = HTTP.get(f"{resource['authorization_servers'][0]}/.well-known/oauth-authorization-server").json()
    assert (issuer["issuer"], issuer["token_endpoint"]) == (one_server.url, f"{one_server.url}/oauth/token")
    named = HTTP.get(f"{one_server.url}/.well-known/oauth-protected-resource/mcp", headers={"Host": "other.example"})
    assert named.json() == resource


def test_a_code_needs_its_verifier_and_works_once(server):
    program, dev = Program(server.url), server.user("dev")
    code = program.code(dev.name)
    assert program.redeem(code, code_verifier="w" * 50)["error"] == "invalid_grant"
    assert Program(server.url).redeem(code)["error"] == "invalid_grant"
    tokens = program.redeem(code)
    assert program.works(tokens) and not program.works({"access_token": tokens["refresh_token"]})
    assert program.redeem(code)["error"] == "invalid_grant"
    assert not program.works(tokens)


def test_the_last_refresh_can_be_repeated_and_an_older_one_ends_the_sign_in(server):
    program = Program(server.url)
    first = program.redeem(program.code(server.user("dev").name))
    second = program.refresh(first)
    assert program.refresh(first) == second != first
    third = program.refresh(second)
    assert program.works(third)
    assert program.refresh(first)["error"] == "invalid_grant"
    assert not program.works(third) and "error" in program.refresh(third)


def test_no_secret_is_stored_as_it_is(server):
    program, dev = Program(server.url, token_endpoint_auth_method="client_secret_post"), server.user("dev")
    secret, code, pending = (
        program.registered["client_secret"],
        program.code(dev.name),
        program.page().rpartition("=")[2],
    )
    assert program.redeem(code, client_secret="wrong")["error"] == program.redeem(code)["error"] == "invalid_client"
    tokens = program.redeem(code, client_secret=secret)
    with server.sql() as sql:
        stored = str([sql.rows(f"SELECT * FROM {table}") for table in ("users", "grants", "tokens", "oauth_records")])
    secrets = (PASSWORD, dev.token, secret, code, pending, tokens["access_token"], tokens["refresh_token"])
    assert "$argon2id$" in stored and not [each for each in secrets if each in stored]


def test_a_sign_in_goes_only_where_it_was_registered(one_server):
    program = Program(one_server.url)
    assert program.authorize(redirect_uri="https://elsewhere.example/callback").status_code == 400
    assert "invalid_target" in program.authorize(resource="https://elsewhere.example/mcp").headers["Location"]
    for uri in ("javascript:alert(1)", "http://elsewhere.example/callback"):
        with pytest.raises(httpx.HTTPStatusError):
            Program(one_server.url, redirect_uris=[uri])
    page = program.page()
    assert "access_denied" in HTTP.post(page, data={"decision": "deny"}).headers["Location"]
    assert "has ended" in HTTP.get(page).text


def test_consent_can_be_for_reading_only(one_server):
    program = Program(one_server.url)
    assert "erase" not in HTTP.get(program.page(scope="mcp:read offline_access")).text
    assert "erase" not in HTTP.get(Program(one_server.url, scope="openid mcp:read").page()).text
    tokens = program.redeem(program.code(one_server.user("dev").name, scope="mcp:read"))
    assert Person(one_server.url, "", tokens["access_token"]).error("remember", content="x y")["code"] == "forbidden"


def test_guessing_a_password_is_slowed_down(machine):
    with TeamServer(machine) as server:
        page, name = Program(server.url).page(), server.user("dev").name
        answers = (HTTP.post(page, data={"name": name, "password": "a guess"}) for _ in range(25))
        assert 0 < int(next(each for each in answers if each.status_code == 429).headers["Retry-After"]) <= 60


def test_each_redirect_names_the_issuer_and_the_challenge_its_scopes(one_server):
    program, url = Program(one_server.url), one_server.url
    metadata = HTTP.get(f"{url}/.well-known/oauth-authorization-server").json()
    assert metadata["authorization_response_iss_parameter_supported"]
    for response in (
        HTTP.post(program.page(), data={"name": one_server.user("dev").name, "password": PASSWORD}),
        HTTP.post(program.page(), data={"decision": "deny"}),
        program.authorize(resource="https://other.example/mcp"),
    ):
        assert httpx.URL(response.headers["Location"]).params["iss"] == metadata["issuer"]
    assert 'scope="mcp:read mcp:write"' in HTTP.post(f"{url}/mcp").headers["WWW-Authenticate"]
