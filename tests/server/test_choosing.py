"""Nothing is sent that was not chosen, and a refusal outranks every choice."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.proxy import Proxy
from support.replica import sync
from support.team_server import REMOTE, Person, TeamServer
from zm.base.errors import Forbidden, ZmError
from zm.store.records import Batch, Turn
from zm.sync.signing_in import given_token

SIGNED_IN_WITH_0_2_1 = Path(__file__).parents[1] / "compatibility/sign-ins/0.2.1.zip"


def configure(replica, **settings):
    replica.machine.configure(serverUrl=f"{replica.person.url}/mcp", backups=False, **settings)


def refuse(replica, folder, how):
    if how == "ignored":
        (folder / ".zero-memory-ignore").touch()
    elif how == "kept local":
        configure(replica, localProjects=[str(folder)])
    else:
        replica.machine.write_consent({"denylist": [str(folder)]})


def say(replica, folder, text):
    turn = Turn(text, "claude", text, replica.project_id(folder), 1, 1.0, "user", text)
    replica.core.store.conversations.append(Batch(None, [turn]))


def synced(machine, person):
    machine.zm("sync")
    return person.contents()


def test_signing_in_syncs_this_project_and_the_rest_is_chosen_without_a_new_token(one_server, machine):
    dev, blog, diary = one_server.user("dev"), machine.repository("blog"), machine.repository("diary")
    machine.write_consent({"denylist": [str(diary)]})
    for text, folder in (("Shop.", machine.project), ("Blog.", blog), ("Diary.", diary)):
        machine.remember(text, cwd=folder)
    machine.remember("Personal.", "--scope", "personal")
    machine.zm("connect", one_server.url)
    assert "not signed in" in machine.zm("project")
    said = machine.zm("login", "--token", dev.token)
    assert "  shop: 1 memory\n" in said and "this machine: blog, diary, personal and core memories, captured" in said
    assert synced(machine, dev) == ["Shop."]
    status = machine.zm("status", cwd=blog)
    assert "Syncs       shop\n" in status and "does not sync: it was not chosen" in status

    machine.zm("login", "--personal", cwd=blog)
    assert synced(machine, dev) == ["Personal.", "Shop."]
    machine.zm("login", "--all-projects")
    assert synced(machine, dev) == ["Blog.", "Personal.", "Shop."]
    assert machine.json("project", cwd=diary)["sync_obstacle"] == "denied"
    assert machine.json("project", "--sync", cwd=diary)["sync"]
    assert synced(machine, dev) == ["Blog.", "Diary.", "Personal.", "Shop."]

    backup = machine.json("backup", "create")["backup"]
    machine.zm("login", "--no-personal", "--no-all-projects")
    machine.zm("backup", "restore", backup)
    machine.remember("Later blog.", cwd=blog)
    machine.remember("Later core.", "--scope", "core")
    machine.remember("Later shop.")
    assert synced(machine, dev) == ["Blog.", "Diary.", "Later shop.", "Personal.", "Shop."]


def test_signing_in_from_the_home_or_a_refused_folder_chooses_nothing(one_server, machine):
    dev = one_server.user("dev")
    denied, ignored, local = (machine.repository(name) for name in ("denied", "ignored", "local"))
    reasons = {machine.home: "is no project", denied: "denies", ignored: "ignore marker", local: "kept off"}
    for folder in reasons:
        machine.remember(f"Of {folder.name}.", cwd=folder)
    machine.write_consent({"denylist": [str(denied)]})
    (ignored / ".zero-memory-ignore").touch()
    machine.zm("connect", one_server.url, "--keep-local", local)
    for folder, reason in reasons.items():
        said = machine.zm("login", "--token", dev.token, cwd=folder)
        assert reason in said and "Nothing syncs" in said
    assert "switched off" in machine.refusal("project", "--sync", cwd=ignored)
    (ignored / ".zero-memory-ignore").unlink()
    machine.write_consent({})
    assert synced(machine, dev) == []


def test_another_server_or_user_starts_from_nothing_and_losing_teammates_memories_needs_a_yes(servers, machine, team):
    here, there = servers("sqlite"), servers("postgres")
    first, second, elsewhere = here.user("first", **{team: "writer"}), here.user("second"), there.user("dev")
    here.user("teammate", **{team: "writer"}).remember("By a teammate.", scope="team")
    blog = machine.repository("blog")
    machine.remember("Blog.", cwd=blog)
    machine.remember("Personal.", "--scope", "personal")
    first.sign_in_on(machine).remember("Shop.")
    machine.zm("config", "set", "uploadTurns", "true")
    machine.zm("sync")

    assert "Nothing syncs" in machine.zm("connect", there.url)
    assert "remove 1 memory by teammates" in machine.refusal("login", "--token", elsewhere.token)
    assert "zm login --yes" in machine.refusal("sync") and machine.recalled("teammate")
    assert "uploadTurns was set for another account" in machine.zm("login", "--yes")
    assert synced(machine, elsewhere) == ["Shop."] and not machine.recalled("teammate")
    assert machine.json("config", "get", "uploadTurns")["value"] is False

    first.sign_in_on(machine)
    second.sign_in_on(machine, flags=())
    machine.remember("Later blog.", cwd=blog)
    machine.remember("Later personal.", "--scope", "personal")
    assert synced(machine, second) == []


def test_settings_made_for_one_account_are_off_for_the_next_however_the_machine_came_to_it(one_server, new_replica):
    first, second = one_server.user("first"), one_server.user("second")
    replica = new_replica(second)

    def use_token_of(person):
        replica.core.syncer.logins.save(f"{person.url}/mcp", given_token(person.token))
        sync(replica)

    use_token_of(first)
    configure(replica, uploadTurns=True, teamProjects=[str(replica.machine.project)])
    use_token_of(second)
    say(replica, replica.machine.project, "Walrus turn")
    sync(replica)
    settings = replica.settings().settings
    assert second.call("search_history", query="walrus")["turns"] == [] and not settings.team_projects
    notice = replica.uploads.take_notice(settings)
    assert "uploadTurns was set for another account" in notice and "--default-scope team" in notice
    assert replica.uploads.take_notice(settings) == ""


def test_refusals_that_are_made_at_once_all_hold(machine):
    folders = [machine.repository(f"client{number}") for number in range(6)]
    machine.zm("daemon", "start")
    with ThreadPoolExecutor(len(folders)) as pool:
        list(pool.map(lambda folder: machine.zm("project", "--no-sync", cwd=folder), folders))
    assert sorted(machine.json("config", "get", "localProjects")["value"]) == [str(each) for each in folders]


def test_no_request_names_anything_of_a_project_until_it_is_chosen(one_server, new_replica):
    dev = one_server.user("dev")
    with Proxy(one_server.url) as proxy:
        replica = new_replica(dev.at(proxy.url), personal=False)
        shop, other = replica.machine.project, replica.machine.repository("quokka", "example.com:quokka/quokka")
        configure(replica, uploadTurns=True)
        replica.choose(shop)
        kept, moved = replica.remember("Walrus kept."), replica.remember("Walrus moved.")
        unchosen = replica.remember("Quokka memory.", cwd=other)
        replica.call("forget", memory_id=replica.remember("Quokka regretted.", cwd=other))
        replica.call("link", src=kept, dst=unchosen, type="relates_to")
        replica.call("promote_rule", memory_id=kept, rule_text="Quokka rule.", applies_scope="project", cwd=other)
        say(replica, other, "Quokka turn")
        say(replica, shop, "Walrus turn")
        sync(replica)
        replica.call("move_memories", memory_ids=[moved], project_hint=str(other))
        sync(replica)
        assert "quokka" not in str(proxy.seen).lower() and unchosen not in str(proxy.seen)
        assert "Walrus turn" in str(proxy.seen) and replica.count_pending() == 0
        assert replica.core.store.replica.count_held(replica.uploads.allowance(replica.settings().settings)) == 1

        replica.choose(other)
        sync(replica)
    entries, there = dev.entries(), dev.at(project="example.com/quokka/quokka")
    assert sorted(there.recalled("walrus quokka")) == ["Quokka memory.", "Walrus moved."] and len(entries) == 3
    assert (entries[kept]["rule"]["text"], entries[kept]["links"]) == ("Quokka rule.", [[unchosen, "relates_to"]])
    assert [turn["text"] for turn in there.call("search_history", query="turn")["turns"]] == ["Quokka turn"]


@pytest.mark.parametrize("how", ["ignored", "kept local", "denied"])
def test_a_refusal_outranks_every_choice_and_holds_for_personal_memories_from_there(one_server, new_replica, how):
    replica = new_replica(one_server.user("dev"))
    diary = replica.machine.repository("diary")
    replica.choose(diary)
    uploaded = replica.remember("Uploaded before.", cwd=diary)
    sync(replica)
    replica.remember("Of the project.", cwd=diary)
    replica.amend(replica.remember("Saved there.", scope="personal", cwd=diary), "Saved there, amended here.")
    replica.call("move_memories", memory_ids=[replica.remember("Moved out.", cwd=diary)], scope="core", cwd=diary)
    replica.amend(replica.remember("Saved here.", scope="personal"), "Saved here, amended there.", cwd=diary)
    refuse(replica, diary, how)
    replica.erase(uploaded)
    sync(replica)
    assert replica.person.contents() == ["Saved here."]


@pytest.mark.parametrize("how", ["ignored", "denied"])
def test_a_refused_folder_inside_a_chosen_project_holds_back_what_was_saved_there(one_server, new_replica, how):
    replica = new_replica(one_server.user("dev"))
    client = replica.machine.project / "clients/quokka"
    (client / "src").mkdir(parents=True)
    replica.remember("Of the top.")
    replica.amend(replica.remember("Of the client.", cwd=client / "src"), "Of the client, amended at the top.")
    replica.remember("Personal, of the client.", scope="personal", cwd=client)
    replica.erase(replica.remember("Regretted.", cwd=client))
    refuse(replica, client, how)
    sync(replica)
    stored = replica.core.store.replica
    assert replica.person.contents() == ["Of the top."]
    assert stored.count_held(replica.uploads.allowance(replica.settings().settings)) == 2

    (client / ".zero-memory-ignore").unlink(missing_ok=True)
    replica.machine.write_consent({})
    sync(replica)
    assert len(replica.person.contents()) == 4 and stored.origins() == [replica.project_id()]


def test_a_consent_file_that_cannot_be_read_holds_projects_back_and_says_so(one_server, new_replica):
    replica = new_replica(one_server.user("dev"))
    replica.remember("Walrus.")
    replica.machine.write_consent(b'{"denylist": [')
    with pytest.raises(ZmError, match="until this is fixed"):
        sync(replica)
    assert replica.person.contents() == []


def test_what_is_meant_for_the_team_is_refused_where_it_would_not_be_sent(one_server, team, new_replica):
    teammate = one_server.user("teammate", **{team: "writer"})
    theirs = teammate.remember("By a teammate.", scope="team")
    replica = new_replica(one_server.user("dev", **{team: "writer"}), personal=True)
    (replica.machine.project / ".zero-memory/memories").mkdir(parents=True)  # As if it had come by git.
    own = replica.remember("Private.")
    for tool, arguments in (
        ("remember", {"content": "For the team.", "scope": "team"}),
        ("share", {"memory_id": own}),
        ("amend_memory", {"memory_id": theirs, "content": "Amended."}),
    ):
        with pytest.raises(Forbidden, match="zm project --sync"):
            replica.call(tool, **arguments)
    assert replica.current() == ["By a teammate.", "Private."]


def test_a_memory_leaves_the_team_even_when_it_goes_where_nothing_is_sent(one_server, team, new_replica):
    dev, teammate = (one_server.user(name, **{team: "writer"}) for name in ("dev", "teammate"))
    replica = new_replica(dev, all_projects=True)
    memory_id = replica.remember("Walrus.", scope="team")
    sync(replica)
    replica.call("move_memories", memory_ids=[memory_id], scope="personal")
    sync(replica)
    assert teammate.contents() == []
    assert (dev.entries()[memory_id]["scope"], replica.memories()[0].scope) == ("project", "personal")


def test_a_choice_follows_its_project_into_a_merge_and_not_its_folder(one_server, new_replica):
    dev = one_server.user("dev")
    dev.remember("From elsewhere.", project_hint="example.com/acme/blog")
    replica = new_replica(dev, personal=False)
    blog = replica.machine.repository("blog")
    replica.choose(blog)
    replica.machine.git("remote", "add", "origin", "https://example.com/acme/blog", cwd=blog)
    replica.remember("After the merge.", cwd=blog)
    sync(replica)
    shutil.rmtree(blog)
    replica.remember("Of a stranger.", cwd=replica.machine.repository("blog"))
    sync(replica)
    assert dev.contents() == ["After the merge.", "From elsewhere."]


@pytest.mark.parametrize("is_signed_in", [True, False])
def test_a_sign_in_from_0_2_1_keeps_what_synced_except_refused_folders_and_says_so_once(machine, is_signed_in):
    """The archive was made by 0.2.1 itself. It has unsent memories in shop, blog, diary and the personal scope."""
    with zipfile.ZipFile(SIGNED_IN_WITH_0_2_1) as opened:
        opened.extractall(machine.home)
    machine.git("remote", "add", "origin", REMOTE)
    machine.write_consent({"denylist": ["*/diary"]})
    signed_in = json.loads((machine.home / "user.json").read_text())
    with TeamServer(machine) as server:
        dev = Person(server.url, **signed_in)
        machine.configure(serverUrl=f"{server.url}/mcp", backups=False)
        if is_signed_in:
            machine.paths.state.mkdir(parents=True, exist_ok=True)
            login = {"tokens": given_token(dev.token).model_dump()}
            machine.paths.login_file.write_text(json.dumps({f"{server.url}/mcp": login}))
        else:
            machine.zm("login", "--token", dev.token)
        machine.remember("Of a new project.", cwd=machine.repository("new"))
        machine.zm("install", "claude", "--no-model")
        first = machine.hook("claude", "SessionStart").for_person
        second = machine.hook("claude", "SessionStart", session="s2").for_person + machine.zm("status")
        assert ("these go on syncing: blog, shop, your personal and core memories." in first) == is_signed_in
        assert "go on syncing" not in second
        unsent = ["Unsent blog.", "Unsent personal.", "Unsent shop."] if is_signed_in else ["Unsent shop."]
        assert synced(machine, dev) == ["Sent shop.", *unsent]
