"""The tools over HTTP, on both stores."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.team_server import HTTP, REMOTE
from zm.api.catalog import TOOLS


@pytest.fixture
def dev(server):
    return server.user("dev")


def test_it_is_healthy_and_lists_the_daemons_tools(server, dev):
    assert HTTP.get(f"{server.url}/healthz").json().items() >= {"ok": True, "search": "hybrid"}.items()
    tools = dev.request("tools/list")["tools"]
    reached = {
        name for each in tools for name in each["inputSchema"]["properties"].get("tool", {}).get("enum", [each["name"]])
    }
    assert reached == {name for name, tool in TOOLS.items() if not tool.only_local}


def test_recall_goes_by_meaning_and_by_words(dev):
    texts = [
        "Prices are stored as integer cents.",
        "The retry logic lives in src/net/backoff_policy.py.",
        "Déploiements: toujours depuis la branche release.",
        "数据库迁移必须先在测试环境运行",
        "Tests were failing because of stale caches.",
    ]
    for text in texts:
        dev.remember(text)
    queries = ["how do we represent money", "backoff_policy", "deploiements", "迁移", "cache fails"]
    for query, text in zip(queries, texts, strict=True):
        best = dev.call("recall", query=query)["memories"][0]
        assert (best["content"], best["fts_matched"]) == (text, query != queries[0])
    assert dev.recalled("zebra xylophone") == []


def test_a_memory_lives_through_every_change(dev):
    first = dev.remember("Deploys go out on Friday.", kind="decision", paths=["deploy.sh"])
    assert dev.call("remember", content="Deploys go out on  Friday")["deduplicated"]
    second = dev.call("amend_memory", memory_id=first, content="Deploys go out on Monday.")["memory_id"]
    (hit,) = dev.call("recall", query="deploys")["memories"]
    assert (hit["id"], hit["kind"], hit["paths"]) == (second, "decision", ["deploy.sh"])
    assert not dev.call("challenge", memory_id=second, reason="Is it?")["already_pending"]
    assert dev.call("recall", query="deploys")["memories"][0]["disputed"]
    assert dev.call("forget", memory_id=second)["invalidated"]
    assert dev.recalled("deploys") == []
    assert dev.call("restore_memory", memory_id=second)["restored"]
    assert dev.recalled("deploys", kinds=["decision"]) == ["Deploys go out on Monday."]
    assert dev.recalled("deploys", kinds=["gotcha"]) == []


def test_a_context_has_rules_loops_pins_and_links(dev):
    rule, loop = dev.remember("Never push to main."), dev.remember("Rename the cart module.", kind="task")
    pinned, linked = dev.remember("The owner is in Lisbon.", pinned=True), dev.remember("Invoices are PDFs.")
    dev.remember("Billing runs nightly.", links=[{"dst": linked, "type": "relates_to"}])
    dev.call("promote_rule", memory_id=rule, applies_scope="project")
    dev.call("link", src="billing", dst="stripe", type="uses")
    context = dev.call("build_context", topic="billing")
    assert [each["text"] for each in context["rules"]] == ["Never push to main."]
    assert [each["id"] for each in context["open_loops"]] == [loop]
    assert context["recent"][0]["id"] == pinned
    assert linked in [each["id"] for each in context["memories"] + context["linked_memories"]]
    assert context["edges"] == [{"src": "billing", "dst": "stripe", "type": "uses"}]
    assert "Never push to main." in dev.instructions()
    assert "Never push to main." not in dev.at(project=None).instructions()
    assert "1 standing rule" in dev.instructions("claude-code")
    assert dev.call("close_loop", memory_id=loop)["closed"]
    assert dev.call("build_context", topic="billing")["open_loops_total"] == 0


def test_a_call_names_its_project_by_remote_name_or_path(dev):
    nowhere = dev.at(project=None)
    assert nowhere.error("remember", content="x y")["message"].startswith("scope_target_required:")
    nowhere.remember("Shop uses pnpm.", project_hint=REMOTE)
    nowhere.remember("Blog uses yarn.", project_hint="https://user:secret@example.com/acme/blog")
    nowhere.remember("Everything uses tabs.", scope="personal")
    for hint in ("https://example.com/acme/shop", "example.com/acme/shop", "acme/shop", "shop", "/home/dev/shop"):
        assert sorted(nowhere.recalled("uses", project_hint=hint)) == ["Everything uses tabs.", "Shop uses pnpm."]
    assert len(nowhere.recalled("uses")) == 3
    assert "secret" not in str(dev.entries())
    nowhere.remember("The fork uses bun.", project_hint="example.com/me/shop")
    assert "example.com/me/shop" in nowhere.error("recall", query="uses", project_hint="shop")["message"]


def test_a_thread_carries_the_project_and_the_receipt(dev):
    nowhere = dev.at(project=None)
    opened = nowhere.call("build_context", topic="x", project_hint=REMOTE, conversation_id="c1")["session"]
    nowhere.remember("Carts expire after a day.", thread=opened["thread"])
    assert dev.recalled("carts") == nowhere.recalled("carts", thread=opened["thread"]) == ["Carts expire after a day."]
    receipt = nowhere.call("close_session", thread=opened["thread"])
    assert (receipt["saved"], receipt["recalled"], receipt["used"]) == (1, 1, None)


def test_an_import_is_taken_once_and_a_conversation_is_not_taken(dev):
    line = {"content": "Use uv.", "kind": "fact", "target": "project", "source_path": "a.md", "source_hash": "h"}
    assert [dev.call("import_memory", **line)["skipped"] for _ in range(2)] == [False, True]
    chunk = {"transcript_chunk": "user: hi", "chunk_hash": "h", "client": "x", "conversation_id": "c"}
    assert dev.error("ingest_conversation", **chunk)["code"] == "forbidden"


@pytest.mark.parametrize(
    "text", ["'); DROP TABLE memories; -- %s ? $1", 'a\0b "x* NEAR(', "!&|:* \\ <->", "word " * 150_000], ids=len
)
def test_any_text_stays_text(dev, text):
    memory_id = dev.remember(text)
    assert dev.entries()[memory_id]["content"] == text.replace("\0", "\ufffd").strip()
    assert dev.call("recall", query=text[:100])["memories"][0]["id"] == memory_id
    for tool, arguments in (("recall", {"thread": text[:100]}), ("recall", {"project_hint": text[:100]})):
        assert dev.attempt(tool, query="x", **arguments).get("error", {}).get("code") != "internal"


def test_a_secret_is_not_stored(dev):
    token = "ghp_" + "a1B2" * 9
    dev.remember(f"The CI token is {token} for now.")
    assert dev.contents() == ["The CI token is [REDACTED] for now."]


def test_the_same_text_from_many_callers_at_once_is_one_memory(dev):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(dev.remember, ["Carts expire after a day."] * 16))) == 1


def test_boot_is_offered_over_http(dev):
    def boot(**query):
        return HTTP.get(f"{dev.url}/boot", params=query, headers=dev.at(project=None).headers)

    assert boot(project=REMOTE, format="json").json()["status"] == "info"
    dev.remember("Carts expire after a day.")
    dev.remember("I like tabs.", scope="personal")
    here, elsewhere = (boot(project=project, format="json").json() for project in (REMOTE, "example.com/acme/blog"))
    assert (here["status"], len(here["memories"])) == ("ok", 2)
    assert (elsewhere["status"], [each["content"] for each in elsewhere["memories"]]) == ("info", ["I like tabs."])
    assert boot(project="shop", no_header=1).text.startswith("[zero-memory session briefing]")
    assert "Carts" not in boot(project="shop", limit=1, format="toon").text
    assert boot(limit=0).status_code == 400


def test_what_a_tool_can_store_a_machine_can_pull(dev):
    for number in range(3):
        memory_id = dev.remember("Generated files.", paths=[f"{number}/{each}.py" for each in range(100)])
    dev.call("link", src=f" {memory_id}", dst="cart", type="about")
    assert "unresolvable" in dev.error("remember", content="x y", project_hint="https://.git/")["message"]
    assert len(dev.entries()[memory_id]["paths"]) == 100
