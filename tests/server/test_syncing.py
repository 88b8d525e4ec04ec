"""Real daemons keeping step through a real server."""

import json
import time

import pytest

from support.machine import eventually
from support.mcp_client import McpClient
from support.proxy import Proxy
from support.team_server import REMOTE, TeamServer
from support.transcripts import ClaudeTranscript
from zm.base.ids import new_id


def sync(*machines):
    for each in machines:
        each.zm("sync")


def memories(machine, query, **options):
    return machine.json("recall", query, **options)["memories"]


@pytest.fixture
def pair(one_server, team, new_machine):
    """Two people in one team, each with a machine."""
    people = [one_server.user(name, **{team: "writer"}) for name in ("first", "second")]
    return [(person, person.sign_in_on(new_machine())) for person in people]


def test_a_second_machine_gets_memories_rules_and_pins_in_the_background(one_server, new_machine):
    dev, laptop, desktop = one_server.user("dev"), new_machine(), new_machine()
    (laptop.project / "cart.py").write_text("limit = 5\n")
    kept = laptop.remember("Carts hold five items.", "--pin", "--path", "cart.py", "--cue", "basket size")
    laptop.zm("rules", "promote", laptop.remember("Answer in English.", "--scope", "personal"))
    laptop.zm("forget", laptop.remember("Regretted before connecting."))
    desktop.remember("Answer in English.", "--scope", "personal")
    dev.sign_in_on(laptop)  # Which gives the repository its remote only now.
    eventually(lambda: dev.contents() == ["Answer in English.", "Carts hold five items."])
    dev.sign_in_on(desktop)
    eventually(lambda: desktop.recalled("basket size"))
    sync(desktop)
    (found,) = memories(desktop, "carts")
    assert (found["id"], found["pinned"], found["stale"], found.get("author")) == (kept, True, True, None)
    assert desktop.zm("brief").count("Answer in English.") == 1 and "STANDING RULES" in desktop.zm("brief")
    assert desktop.json("status")["outbox"] == 0


def test_a_project_is_found_when_it_is_cloned_later_or_gains_its_remote(one_server, new_machine):
    dev = one_server.user("dev")
    laptop, desktop = dev.sign_in_on(new_machine()), dev.sign_in_on(new_machine())
    blog = laptop.repository("blog")
    laptop.remember("Posts are Markdown.", cwd=blog)
    sync(laptop, desktop)
    laptop.git("remote", "add", "origin", "https://example.com/acme/blog", cwd=blog)
    laptop.zm("status", cwd=blog)
    sync(laptop, desktop)
    clone = desktop.repository("writing", remote="git@example.com:acme/blog.git")
    assert desktop.recalled("posts", cwd=clone) == ["Posts are Markdown."] and desktop.recalled("posts") == []

    # Pointing a clone at a fork takes nothing from the other machine, and loses nothing here.
    laptop.git("remote", "set-url", "origin", "https://example.com/me/blog", cwd=blog)
    laptop.zm("amend", memories(laptop, "posts", cwd=blog)[0]["id"], "--kind", "convention", cwd=blog)
    sync(laptop, desktop)
    assert laptop.recalled("posts", cwd=blog) == desktop.recalled("posts", cwd=clone) == ["Posts are Markdown."]


def test_forgetting_superseding_unsharing_and_erasing_spread(pair):
    (first, one), (_, two) = pair
    ids = [one.remember(f"Walrus {word} is so.", "--scope", "team") for word in ("alpha", "beta", "gamma", "quokka")]
    sync(one, two)
    assert f"by {first.name}" in two.zm("brief") and f"by {first.name}" in two.zm("recall", "walrus")
    assert "Only its author" in two.refusal("forget", "--erase", ids[3])
    assert "Use the team scope" in two.refusal("remember", "Mine now.", "--supersedes", ids[1])
    two.zm("forget", ids[0])
    two.zm("amend", ids[1], "Walrus beta has changed.")
    one.zm("share", "--undo", ids[2])
    one.zm("forget", "--erase", ids[3])
    sync(two, one, two)
    assert two.recalled("walrus") == ["Walrus beta has changed."]
    assert sorted(one.recalled("walrus")) == ["Walrus beta has changed.", "Walrus gamma is so."]
    assert b"quokka" not in one.stored_bytes() + two.stored_bytes() and b"gamma" not in two.stored_bytes()
    assert "alpha" not in two.zm("export") and json.loads(two.zm("export"))["scope"] == "team"


def test_an_erasure_leaves_no_trace_in_the_servers_file(new_machine):
    with TeamServer(new_machine()) as server:
        machine = server.user("dev").sign_in_on(new_machine())
        memory_id = machine.remember("The quokka is a secret.")
        sync(machine)
        assert b"quokka" in server.machine.stored_bytes()
        machine.zm("forget", "--erase", memory_id)
        sync(machine)
        eventually(lambda: b"quokka" not in server.machine.stored_bytes())


def test_two_rewrites_of_one_memory_both_survive_and_are_marked(pair):
    (_, one), (_, two) = pair
    memory_id = one.remember("Deploys go out on Friday.", "--scope", "team")
    one.zm("rules", "promote", memory_id)
    sync(one, two)
    for machine, day in ((one, "Monday"), (two, "Tuesday")):
        url = machine.json("config", "get", "serverUrl")["value"]
        machine.zm("config", "unset", "serverUrl")
        machine.zm("amend", memory_id, f"Deploys go out on {day}.")
    for machine in (two, one, two):
        machine.zm("connect", url)
        sync(machine)
    for machine in (one, two):
        found = sorted((each["content"], each["disputed"]) for each in memories(machine, "deploys"))
        assert found == [("Deploys go out on Monday.", True), ("Deploys go out on Tuesday.", True)]
    assert [rule["text"] for rule in one.json("rules")["rules"]] == ["Deploys go out on Monday."]
    assert two.json("rules")["rules"] == []
    two.zm("review", "--reject", next(each["id"] for each in memories(two, "tuesday")))
    sync(two, one)
    assert [(each["content"], each["disputed"]) for each in memories(one, "deploys")] == [
        ("Deploys go out on Monday.", False)
    ]


def test_a_change_whose_answer_is_lost_is_applied_once(one_server, machine):
    dev = one_server.user("dev")
    with Proxy(one_server.url) as proxy:
        dev.at(proxy.url).sign_in_on(machine)
        memory_id = machine.remember("Carts expire after a day.")
        sync(machine)
        proxy.mischief = lambda path, _: "lose-answer" if path == "/sync/push" else None
        machine.zm("forget", memory_id)
        assert "server-down" in machine.refusal("sync")
        machine.zm("daemon", "stop")
        assert dev.call("restore_memory", memory_id=memory_id)["restored"]
        proxy.mischief = lambda *_: None
        sync(machine)
    assert machine.recalled("carts") == dev.recalled("carts") == ["Carts expire after a day."]


def test_a_refused_write_is_shown_and_holds_up_nothing(one_server, team, pair):
    (first, one), (second, two) = pair
    shared = one.remember("Walrus rule of the team.", "--scope", "team")
    sync(one, two)
    with Proxy(one_server.url) as proxy:
        second.at(proxy.url).sign_in_on(two)
        proxy.mischief = lambda *_: "lose-request"
        two.refusal("sync")
        one_server.set_role(second, team, "reader")
        refused = two.remember("Walrus idea for all.", "--scope", "team")
        two.zm("forget", shared)
        too_large = two.remember("Walrus " + "at length " * 5000)
        two.remember("Walrus note of my own.")
        proxy.mischief = lambda _, body: (413, {}) if len(body) > 20_000 else None
        said = two.refusal("sync")
        assert all(each in said for each in (refused, shared, too_large, "can only read", "too large"))
        status = two.json("status")
        assert (status["outbox"], len(status["server"]["rejected"]), status["problems"]) == (0, 3, [])
        sync(two)
        proxy.mischief = lambda *_: None
        two.zm("amend", too_large, "--pin")
        sync(two)
    scopes = {each["content"][:11]: each["scope"] for each in memories(two, "walrus")}
    assert scopes == {
        "Walrus rule": "team",
        "Walrus idea": "project",
        "Walrus note": "project",
        "Walrus at l": "project",
    }
    assert first.contents() == ["Walrus rule of the team."] and len(second.contents()) == 4
    assert "can only read" in two.refusal("remember", "Another one.", "--scope", "team")


@pytest.mark.parametrize("removal", ["remove-member", "remove-user"])
def test_someone_who_is_removed_loses_the_teams_memories(one_server, team, pair, removal):
    (_, one), (second, two) = pair
    one.remember("The quokka is the team's.", "--scope", "team")
    two.remember("The walrus is mine.")
    sync(one, two)
    two.install("claude")
    assert "quokka" in two.hook("claude", "SessionStart").for_model
    if removal == "remove-user":
        one_server.admin("remove-token", one_server.admin("list-tokens", second.name)["tokens"][0]["id"])
    one_server.admin(removal, second.name, team if removal == "remove-member" else "--yes")
    assert two.run("sync").returncode == (removal == "remove-user")
    assert b"quokka" not in two.stored_bytes() and two.recalled("walrus") == ["The walrus is mine."]

    if removal == "remove-user":
        second.token = one_server.admin("add-user", second.name)["token"]
        two.zm("login", "--token", second.token)
    one_server.set_role(second, team, "reader")
    sync(two)
    assert two.recalled("quokka") and second.contents() == ["The quokka is the team's.", "The walrus is mine."]


def test_a_project_can_default_to_the_team_or_stay_off_the_server(pair):
    (first, one), (second, _) = pair
    blog, diary = one.repository("blog", "example.com:acme/blog"), one.repository("diary")
    one.zm("project", "--default-scope", "team")
    one.zm("project", "--no-sync", cwd=blog)
    one.remember("For the team.")
    one.remember("For me.", "--scope", "project")
    one.remember("About the blog.", cwd=blog)
    assert "kept off the server" in one.refusal("remember", "x y", "--scope", "team", cwd=blog)
    one.zm("config", "set", "localProjects", f"{blog}, {diary}")
    one.remember("Dear diary.", cwd=diary)
    (diary / ".zero-memory-ignore").touch()
    one.zm("config", "set", "localProjects", str(blog))
    sync(one)
    diary.rename(diary.with_name("old diary"))
    sync(one)
    assert (first.contents(), second.contents()) == (["For me.", "For the team."], ["For the team."])
    assert one.json("status")["outbox"] == 0

    sound = one.paths.config_file.read_text()
    one.paths.config_file.write_text(sound[:-5])
    assert "until this is fixed" in one.refusal("sync", env={"ZM_SERVER_URL": first.url})
    one.paths.config_file.write_text(sound)
    one.zm("project", "--sync", cwd=blog)
    sync(one)
    assert first.contents() == ["About the blog.", "For me.", "For the team."]


def test_turns_and_guesses_stay_here_unless_turns_are_asked_for(server, capturing):
    dev = server.user("dev")
    with Proxy(server.url) as proxy:
        dev.at(proxy.url).sign_in_on(capturing)
        transcript = ClaudeTranscript(capturing).say("Why is the quokka test flaky?", "I will add a sleep.")
        transcript.say("No, don't add a sleep, use the quokka clock instead.")
        sync(capturing)
        assert capturing.json("review")["candidates"] and "quokka" not in str(proxy.seen)

        capturing.zm("config", "set", "uploadTurns", "true")
        sync(capturing)
        found = dev.call("search_history", query="flaky quokka")["turns"]
        assert found[0]["text"] == "Why is the quokka test flaky?" and dev.contents() == []
        capturing.zm("config", "set", "uploadTurns", "false")
        capturing.zm("forget", "--erase", "--session", found[0]["session_id"])
        sync(capturing)
        assert dev.call("search_history", query="quokka")["turns"] == []


def test_an_import_of_someone_elses_export_is_a_memory_of_its_own(pair):
    (first, one), (second, two) = pair
    two.zm("config", "unset", "serverUrl")
    private, shared = one.remember("Walrus one."), one.remember("Walrus two.", "--scope", "team")
    sync(one)
    two.zm("import", "-", stdin=one.zm("export"))
    two.zm("connect", second.url)
    sync(two)
    assert second.contents() == ["Walrus one.", "Walrus two.", "Walrus two."]
    for memory_id in (private, shared):
        one.zm("forget", "--erase", memory_id)
    sync(one, two)
    assert sorted(two.recalled("walrus")) == second.contents() == ["Walrus one.", "Walrus two."]
    assert first.contents() == []


def test_another_user_on_this_machine_is_not_given_what_was_the_first_ones(one_server, capturing):
    first, second = one_server.user("first"), one_server.user("second")
    first.sign_in_on(capturing).remember("Of the first.")
    ClaudeTranscript(capturing).say("Said by the first.")
    sync(capturing)
    one_server.admin("remove-user", first.name, "--yes")
    capturing.remember("Of the first, never sent.")
    capturing.refusal("sync")
    second.sign_in_on(capturing).remember("Of the second.")
    capturing.zm("config", "set", "uploadTurns", "true")
    sync(capturing)
    assert second.contents() == ["Of the second."] and second.call("search_history", query="first")["turns"] == []


def test_erasing_ones_own_copy_or_project_takes_nothing_from_the_team(pair):
    (first, one), (second, two) = pair
    one.remember("Walrus deploys.", "--scope", "team")
    sync(one, two)
    for machine in (one, two):
        machine.zm("forget", "--erase", machine.remember("Walrus deploys."))
    sync(one, two)
    assert one.recalled("walrus") == two.recalled("walrus") == ["Walrus deploys."]
    two.zm("forget", "--erase", "--project", ".", "--yes")
    sync(two)
    assert (two.recalled("walrus"), first.contents()) == ([], ["Walrus deploys."])
    two.zm("login", "--token", second.token)
    sync(two)
    assert two.recalled("walrus") == ["Walrus deploys."]


def test_a_fork_corrects_the_teams_memory_where_the_team_has_it(pair):
    (first, one), (second, two) = pair
    memory_id = one.remember("Walrus deploys on Friday.", "--scope", "team")
    sync(one, two)
    assert two.recalled("walrus")
    two.git("remote", "set-url", "origin", "git@example.com:fork/shop.git")
    heir = two.json("amend", memory_id, "Walrus deploys on Monday.")["memory_id"]
    sync(two, one)
    assert one.recalled("walrus") == two.recalled("walrus") == ["Walrus deploys on Monday."]

    # Taking it back takes its author's earlier versions too, and is refused where the server would not hear of it.
    heir = two.json("amend", heir, "Walrus deploys on Tuesday.")["memory_id"]
    two.zm("project", "--no-sync")
    assert "kept off the server" in two.refusal("share", "--undo", heir)
    two.zm("project", "--sync")
    two.zm("share", "--undo", heir)
    sync(two)
    assert first.contents() == ["Walrus deploys on Friday."] and len(second.contents()) == 3


def test_a_project_that_is_kept_here_stays_so_and_keeps_its_rules(one_server, machine, team):
    dev = one_server.user("dev", **{team: "writer"})
    dev.remember("Of the team.", scope="team")
    machine.remember("Kept here.")
    machine.zm("connect", dev.url, "--keep-local", machine.json("project")["id"])
    machine.zm("login", "--token", dev.token, "--all-projects", "--personal")
    with McpClient(machine) as agent:
        tabs = machine.remember("Tabs.", "--scope", "personal", cwd=machine.home)
        agent.call("promote_rule", memory_id=tabs, applies_scope="project")
    sync(machine)
    machine.git("remote", "add", "origin", REMOTE)  # Which makes it one with the project that the server sent.
    sync(machine)
    assert dev.contents() == ["Of the team.", "Tabs."] and len(machine.json("rules")["rules"]) == 1


def test_what_was_retired_on_another_server_stays_so(servers, machine):
    here, there = (servers(store).user("dev") for store in ("sqlite", "postgres"))
    erased, forgotten = (here.sign_in_on(machine).remember(f"Walrus {each}.") for each in ("erased", "forgotten"))
    sync(machine)
    sync(there.sign_in_on(machine))
    machine.zm("forget", "--erase", erased)
    machine.zm("forget", forgotten)
    sync(machine)
    machine.zm("connect", here.url)
    sync(machine, machine)
    assert machine.recalled("walrus") == here.recalled("walrus") == [] and here.contents() == ["Walrus forgotten."]


def test_a_wrong_clock_misleads_nobody(one_server, new_machine):
    dev = one_server.user("dev")
    laptop, desktop = dev.sign_in_on(new_machine()), dev.sign_in_on(new_machine())
    for year in (2090, 1999):
        laptop.zm(
            "import", "-", stdin=json.dumps({"content": f"Walrus of {year}.", "created_at": f"{year}-01-01T00:00:00Z"})
        )
        sync(laptop, desktop)
    assert len(desktop.recalled("walrus")) == 2
    assert max(entry["created_at"] for entry in dev.entries().values()) <= time.time()


def test_a_late_machine_undoes_nothing_after_a_restore_and_loses_nothing(new_machine, team):
    with TeamServer(new_machine()) as server:
        dev, teammate = (server.user(name, **{team: "writer"}) for name in ("dev", "teammate"))
        machine = dev.sign_in_on(new_machine())
        unshared, forgotten = (machine.remember(f"Walrus {each}.", "--scope", "team") for each in ("pay", "error"))
        sync(machine)
        server.back_up()
        server.user("founder", later="writer")
        server.set_role(dev, "later", "writer")
        sync(machine)
        machine.remember("Walrus of a later team.", "--team", "later")
        sync(machine)
        machine.zm("daemon", "stop")
        server.lose_database()
        dev.call("move_memories", memory_ids=[unshared], scope="project")
        teammate.call("forget", memory_id=forgotten)
        assert "not in the team later" in machine.refusal("sync")
        assert teammate.recalled("walrus") == []
        assert (
            sorted(machine.recalled("walrus"))
            == sorted(dev.recalled("walrus"))
            == ["Walrus of a later team.", "Walrus pay."]
        )


@pytest.mark.parametrize("loss", ["restored from a backup", "started afresh"])
def test_machines_give_back_what_the_server_has_lost(new_machine, team, loss):
    with TeamServer(new_machine()) as server:
        dev = server.user("dev", **{team: "writer"})
        machine = dev.sign_in_on(new_machine())
        forgotten, erased = machine.remember("Walrus forgotten."), machine.remember("Walrus erased.")
        sync(machine)
        server.back_up()
        machine.remember("Walrus shared later.", "--scope", "team")
        machine.zm("forget", forgotten)
        machine.zm("forget", "--erase", erased)
        sync(machine)
        machine.zm("daemon", "stop")
        server.lose_database(has_backup=loss == "restored from a backup")
        if loss == "started afresh":
            dev = server.user("dev", **{team: "writer"})
            machine.zm("login", "--token", dev.token)
        for number in range(12):  # So that the server's numbers pass the machine's cursor.
            dev.remember(f"Filler {number}.", project_hint=REMOTE + "x")
        sync(machine)
        assert dev.recalled("walrus") == machine.recalled("walrus") == ["Walrus shared later."]
        assert memories(machine, "walrus")[0]["scope"] == ("project" if loss == "started afresh" else "team")
        assert machine.json("status")["counts"]["memories"] == 13 and erased not in dev.entries()


def test_a_correction_of_spacing_holds_when_a_batch_ends_before_the_old_version_is_retired(one_server):
    dev = one_server.user("dev")
    old = dev.remember("Prices are  cents")
    entry = dev.entries()[old] | {"id": (new := new_id("mem")), "content": "Prices are cents."}
    retired = dev.entries()[old] | {"state": "superseded", "superseded_by": new}
    for change in (
        {"id": new, "stamps": {"new": "a"}, "entry": entry},
        {"id": old, "stamps": {"state": "b"}, "entry": retired},
    ):
        dev.post("/sync/push", {"changes": [change]}).raise_for_status()
    assert dev.recalled("prices") == ["Prices are cents."]
