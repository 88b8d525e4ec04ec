"""A refusal outranks every consent, however it is written and wherever the project is checked out."""

import json
import shutil
import time
import uuid
from types import SimpleNamespace

import pytest

from support.capturing import Capturing, pause
from support.transcripts import CodexRollout, stamp
from zm.base.errors import Conflict, Forbidden
from zm.capture import backfill
from zm.capture.transcripts import oldest_first
from zm.consent import markers, switch
from zm.projects.places import locate
from zm_shims.offline import answer_offline

REMOTE = "git@example.com:acme/app.git"


@pytest.fixture
def zm(tmp_path, monkeypatch):
    capturing = Capturing(tmp_path)
    monkeypatch.setenv("HOME", str(capturing.home))
    yield capturing
    capturing.close()


def deny(zm, *entries):
    zm.write_consent(json.dumps({"denylist": [entry.replace("@", str(zm.home)) for entry in entries]}))


@pytest.mark.parametrize(
    "entry",
    [
        *("@/Clients/café", "@/Clients/café/", "@/Clients/café/*", "@/Clients/café/**", "@/Clients/café/**/*"),
        *("~/Clients", "$HOME/Clients", "${HOME}/Clients/*", "$WORK/café", "%USERPROFILE%\\Clients", " @/Clients "),
        *("@/clients/CAFÉ", "@/Clients/cafe\u0301", "@//Clients/./x/../café", "file://@/Clients/caf%C3%A9"),
        *("Clients/café", "./Clients", "**/café", "*/Clients/*", "@/**/Clients", "@/Client?", "@/[Cc]lients"),
        *("@/{Taxes,Clients}", "@/link", "@/link/*", "C:\\Clients\\café", "'@/Clients'"),
        *("example.com/acme/app", "https://example.com/acme/app.git", "ssh://example.com/acme/*", "acme/app"),
    ],
)
def test_a_denial_holds_however_it_is_written(zm, entry):
    project, other = zm.repository("Clients/café", REMOTE), zm.repository("shop", "git@example.com:else/shop.git")
    (zm.home / "link").symlink_to(project)
    deny(zm, entry)
    assert [zm.verdict(folder).capture for folder in (project, project / "src", other)] == [False, False, True]


@pytest.mark.parametrize("entry", ["", "@/Clients/caf", "@/Client", "lients", "acme", "example.com/acme/ap"])
def test_a_denial_leaves_other_folders_alone(zm, entry):
    deny(zm, entry)
    assert zm.verdict(zm.repository("Clients/café", REMOTE)).capture


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ('{"denylist": ["shop"], "denylist": []}', "denylist is given twice"),
        ('{"denylist": [], "blocklist": ["shop"]}', "blocklist"),
        ('{"allowlist": ["*"], "ignore": "shop"}', "ignore is not a key"),
        ('{"allowlist": ["*"], "never": ["shop"]}', "never is not a key"),
        ('{"allowlist": ["*"], "DenyList": ["shop"]}', "DenyList should be denylist"),
    ],
)
def test_a_refusal_that_cannot_be_understood_stops_capture_and_is_named(zm, content, fault):
    zm.write_consent(content)
    assert not zm.verdict(zm.repository("shop")).capture and fault in zm.consent.fault


@pytest.mark.parametrize("name", ["顧客\u3000案件", "a\tb", "[old] $x {a,b}", "back\\slash", "trailing "])
def test_any_folder_can_be_switched_off_or_on_alone(zm, name):
    folder, neighbour = zm.repository(name), zm.repository("shop")
    zm.switch("on", folder)
    assert zm.verdict(folder).capture and not zm.verdict(neighbour).capture
    zm.switch("on")
    zm.switch("off", folder)
    assert not zm.verdict(folder).capture and zm.verdict(neighbour).capture


def test_consent_for_a_folder_with_a_star_in_its_name_is_no_glob(zm):
    zm.switch("on", zm.repository("st*r"))
    assert zm.verdict(zm.home / "st*r").capture and not zm.verdict(zm.repository("stair")).capture


@pytest.mark.parametrize(
    "name",
    [
        ".zero-memory-ignore.txt",
        ".Zero-Memory-Ignore",
        "zero-memory-ignore",
        ".zero_memory_ignore",
        ".zeromemoryignore",
    ],
)
def test_a_marker_counts_as_editors_and_people_name_it(zm, name):
    project = zm.repository("shop")
    (project / "zero_memory_ignore.py").touch()
    time.sleep(0.06)  # So that the listing is kept.
    assert zm.verdict(project).marker is None
    (project / name).touch()
    assert zm.verdict(project).marker == str(project / name)


def run_hook_without_a_daemon(zm, project):
    (zm.paths.state / "start.lock").mkdir(parents=True)  # No daemon can be started.
    payload = json.dumps({"cwd": str(project), "session_id": "s1"}).encode()
    assert answer_offline(bytes(zm.paths.state), "claude", "prompt", payload) == b""


def other_checkout(zm, project, kind):
    if kind == "worktree":
        zm.git(project, "worktree", "add", zm.home / "other")
    elif kind == "local clone":
        zm.git(project, "clone", project, zm.home / "other")
    else:
        zm.repository("other", "https://example.com/acme/app")
    return zm.home / "other"


@pytest.mark.parametrize("kind", ["worktree", "local clone", "clone"])
@pytest.mark.parametrize("refusal", ["denylist", "marker", "marker above"])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_refusal_reaches_the_other_checkouts(zm, kind, refusal, is_reversed):
    project = zm.repository("clients/acme/app", REMOTE)
    other, unrelated = other_checkout(zm, project, kind), zm.repository("shop")
    refused, asked = (other, project) if is_reversed else (project, other)
    above = refused if is_reversed else zm.home / "clients"
    deny(zm, *([str(above)] if refusal == "denylist" else []))
    if refusal != "denylist":
        ((refused if refusal == "marker" else above) / ".zero-memory-ignore").touch()
        zm.verdict(refused)  # As a hook there does. The checkout itself is not recorded.
    zm.say(asked, "refused")
    zm.say(unrelated, "allowed")
    assert not zm.verdict(asked).capture and zm.captured() == zm.backfill() == ["allowed"]


def test_a_refusal_that_is_written_while_the_file_is_being_read_holds_from_then(zm, monkeypatch):
    project = zm.repository("app", REMOTE)
    zm.switch("on", project)
    read_files = zm.consent._read_files

    def read_and_be_overtaken():
        read_files()
        monkeypatch.setattr(zm.consent, "_read_files", read_files)
        deny(zm, str(project))
        zm.say(project, "refused")
        pause()

    monkeypatch.setattr(zm.consent, "_read_files", read_and_be_overtaken)
    zm.consent.refresh()
    assert zm.captured() == []


def test_the_first_marker_counts_as_soon_as_a_hook_without_a_daemon_has_seen_it(zm):
    project = zm.repository("app", REMOTE)
    zm.switch("on", project)
    reach = zm.consent.reach(locate(str(project)))
    (project / ".zero-memory-ignore").touch()
    run_hook_without_a_daemon(zm, project)
    assert [until for _, until in zm.consent._markers.periods(reach, lambda _: True)] == [float("inf")]


def test_a_refused_subfolder_is_refused_in_every_clone(zm):
    project = zm.repository("app", REMOTE)
    other = other_checkout(zm, project, "clone")
    zm.switch("on", project)
    for root in (project, other):
        (root / "legal").mkdir()
    (project / "legal/.zero-memory-ignore").touch()
    assert zm.verdict(other).capture and not zm.verdict(other / "legal").capture


def test_a_backfill_of_many_clones_is_linear_and_notices_a_marker_placed_meanwhile(zm, monkeypatch):
    project = zm.repository("app", REMOTE)
    for number in range(30):
        zm.say(shutil.copytree(project, zm.home / f"copy-{number}"), f"Part {number}.")
    pause()
    zm.switch("on")
    zm.projects.attach(locate(str(project)))
    looks, look = [], markers.refusing_marker_of
    monkeypatch.setattr(markers, "refusing_marker_of", lambda folder: looks.append(folder) or look(folder))
    monkeypatch.setattr(backfill, "_WEIGHT_OF_A_TRANSACTION", 105)  # Ten of these transcripts.

    def refuse_after_a_transaction(_done, _total):
        if len(zm.stored()) == 10:
            (project / ".zero-memory-ignore").touch()

    zm.core.backfill.run(oldest_first(zm.core.sources.all()), refuse_after_a_transaction)
    assert len(zm.stored()) == 20
    assert looks.count(str(zm.home / "copy-0")) <= 3


def test_one_clones_choice_of_rules_only_is_no_refusal_for_another(zm):
    project = zm.repository("app", REMOTE)
    zm.switch("on", project)
    (project / ".zero-memory-ignore").write_text("rules-only: nothing is stored.")
    zm.verdict(project)
    zm.say(other_checkout(zm, project, "clone"), "allowed")
    assert zm.captured() == ["allowed"]


def test_a_marker_that_went_with_its_clone_ends_for_the_others(zm):
    project = zm.repository("app", REMOTE)
    other = other_checkout(zm, project, "clone")
    zm.switch("on", project)
    (project / ".zero-memory-ignore").touch()
    zm.say(other, "refused")
    zm.scan()
    shutil.rmtree(project)
    zm.say(other, "in doubt")
    pause()
    zm.scan()
    zm.say(other, "allowed")
    assert zm.captured() == zm.backfill() == ["allowed"]


@pytest.mark.parametrize("marked", ["private", "private/app"])
def test_a_marker_that_a_project_has_left_behind_ends_for_it(zm, marked):
    old = zm.repository("private/app", REMOTE)
    zm.projects.attach(locate(str(old)))
    project = old.rename(zm.home / "app")
    if marked == "private/app":
        zm.repository(marked, "git@example.com:else/diary.git")
    (zm.home / marked / ".zero-memory-ignore").touch()
    assert zm.verdict(zm.home / marked).reason == "project-ignored"
    zm.switch("on", project)
    pause()
    zm.say(project, "allowed")
    assert zm.verdict(project).capture and zm.captured() == ["allowed"]


def test_what_was_said_while_the_allow_marker_was_away_is_not_backfilled(zm):
    project = zm.repository("app")
    zm.write_consent('{"allowlist": []}')
    marker = project / ".zero-memory-allow"
    for text, change in [("earlier", marker.touch), ("on", marker.unlink), ("refused", marker.touch)]:
        zm.say(project, text)
        zm.scan()
        pause()
        change()
        pause()
    zm.close()
    zm.open()
    zm.say(project, "on again")
    assert sorted(zm.backfill()) == ["earlier", "on", "on again"]


def test_a_backfill_can_say_that_a_time_was_refused(zm):
    project = zm.repository("app")
    zm.switch("on", project)
    assert not zm.consent.was_ever_refused(locate(str(project)))
    zm.switch("off", project)
    zm.switch("on", project)
    assert zm.consent.was_ever_refused(locate(str(project)))


def test_the_times_when_a_clone_lay_under_a_marker_stay_refused(zm):
    project, clone = zm.repository("app", REMOTE), zm.repository("private/app", REMOTE)
    zm.projects.attach(locate(str(clone)))
    transcript = zm.say(project, "earlier")
    pause()
    zm.switch("on", project)
    (zm.home / "private/.zero-memory-ignore").touch()
    for visit in ("first", "second"):
        pause()
        transcript.say(f"refused on the {visit} visit", at=time.time())
        zm.scan()
        pause()
        shutil.rmtree(clone)
        pause()
        transcript.say(f"after the {visit} visit", at=time.time())
        zm.scan()
        pause()
        zm.repository("private/app", REMOTE)
    shutil.rmtree(clone)
    assert sorted(zm.backfill()) == ["after the first visit", "after the second visit", "earlier"]


def test_a_hook_does_not_search_ignored_folders_but_learns_of_new_clones_there(zm, monkeypatch):
    project = locate(str(zm.repository("app", REMOTE)))
    (zm.repository("private/diary").parent / ".zero-memory-ignore").touch()
    monkeypatch.setattr("zm.consent.reach._REST_PER_SEARCH", 0)
    assert zm.verdict(zm.home / "private").marker and not zm.consent.ignore_marker(project, is_urgent=True)
    zm.repository("private/app", REMOTE)
    assert not zm.consent.ignore_marker(project, is_urgent=True)
    zm.consent.search_ignored_folders()
    assert zm.consent.ignore_marker(project, is_urgent=True)


def test_a_denial_from_a_deleted_clone_holds_until_capture_is_switched_on(zm):
    project, throwaway = zm.repository("app", REMOTE), zm.repository("scratch/app", REMOTE)
    zm.projects.attach(locate(str(throwaway)))
    deny(zm, "@/scratch")
    with pytest.raises(Conflict, match="scratch"):
        zm.switch("on", project)
    shutil.rmtree(throwaway)
    zm.say(project, "refused")
    pause()
    assert not zm.verdict(project).capture
    switch.turn_on(zm.consent, locate(str(project)))
    zm.say(project, "allowed")
    assert zm.captured() == zm.backfill() == ["allowed"]


def test_a_repository_that_a_session_steps_into_keeps_its_refusal(zm):
    project, inner = zm.repository("shop"), zm.repository("shop/vendor/app", REMOTE)
    zm.switch("on", project)
    zm.switch("off", zm.repository("app", REMOTE))
    zm.say(project, "allowed").say("refused", cwd=str(inner))
    assert zm.captured() == ["allowed"]


def test_a_project_that_was_switched_off_is_passed_over_by_a_wider_consent(zm):
    project, below_home = zm.repository("shop"), zm.repository("blog")
    zm.switch("off", project)
    zm.switch("off", zm.home)
    zm.switch("on")
    assert not zm.verdict(project).capture and zm.verdict(below_home).capture


@pytest.mark.parametrize("how", ["off", "off for all", "by hand", "marker"])
def test_a_backfill_reads_what_came_before_consent_and_nothing_that_was_refused(zm, how):
    project, marker = zm.repository("shop"), zm.home / "shop/.zero-memory-ignore"
    transcript = zm.say(project, "before consent")
    pause()
    zm.switch("on", project)
    {
        "off": lambda: zm.switch("off", project),
        "off for all": lambda: zm.switch("off"),
        "by hand": lambda: zm.write_consent("{}"),
        "marker": marker.touch,
    }[how]()
    transcript.say("refused").say("refused, with no time", timestamp=None)
    zm.say(project, "refused, in a new session")
    pause()
    zm.scan()
    pause()
    marker.unlink(missing_ok=True)
    zm.switch("on", project)
    transcript.say("allowed")
    assert zm.captured() == ["allowed"] and zm.backfill() == ["allowed", "before consent"]


def test_old_history_that_is_copied_here_while_capture_is_off_can_be_backfilled(zm):
    project = zm.repository("shop")
    zm.switch("on", project)
    zm.switch("off", project)
    zm.transcript(project).say("last year", at=time.time() - 3e7)
    zm.switch("on", project)
    assert zm.captured() == [] and zm.backfill() == ["last year"]


@pytest.mark.parametrize("error", [-7200, 7200])
def test_off_holds_for_records_from_a_clock_that_the_daemon_never_saw(zm, error):
    project = zm.repository("shop")
    zm.switch("on", project)
    while_on = time.time() + 0.001
    transcript = zm.say(project, "allowed")
    pause()
    zm.switch("off", project)
    transcript.say("refused", at=time.time() + error).say("refused, dated to when it was on", at=while_on)
    pause()
    zm.switch("on", project)
    assert zm.captured() == zm.backfill() == ["allowed"]


def test_off_holds_when_the_clock_is_set_back_while_no_daemon_runs(zm):
    project = zm.repository("shop")
    zm.switch("on", project)
    zm.switch("off", project)
    zm.close()
    pause()
    zm.say(project, "refused")
    zm.clock.step(-5)
    zm.open()
    zm.switch("on", project)
    zm.clock.step(10)
    assert zm.captured() == zm.backfill() == []


def test_capture_goes_on_after_a_clock_that_was_ahead_is_put_right(zm):
    project = zm.repository("shop")
    zm.clock.step(7200)
    zm.switch("on", project)
    zm.clock.step(-7200)
    zm.say(project, "allowed")
    assert zm.captured() == ["allowed"]


def test_a_marker_that_only_a_hook_saw_is_remembered(zm):
    project, marker = zm.repository("shop"), zm.home / "shop/.zero-memory-ignore"
    zm.switch("on", project)
    marker.touch()
    run_hook_without_a_daemon(zm, project)
    zm.say(project, "refused")
    pause()
    marker.unlink()
    assert zm.captured() == zm.backfill() == []


def test_the_folders_of_a_home_that_is_a_repository_are_projects_of_their_own(zm):
    zm.repository("")
    scraper, taxes, shop = zm.home / "scraper", zm.home / "taxes", zm.repository("shop")
    for folder in (scraper, taxes, shop / "src"):
        folder.mkdir()
    zm.switch("on", scraper)
    assert [zm.verdict(folder).capture for folder in (scraper, taxes, zm.home)] == [True, False, False]
    assert [locate(str(folder)).root for folder in (taxes, shop / "src")] == [str(taxes), str(shop)]


def test_an_ignored_project_is_refused_as_a_whole(zm):
    project = zm.projects.attach(locate(str(zm.repository("shop"))))
    (zm.home / "shop/.zero-memory-ignore").touch()
    with pytest.raises(Forbidden, match="zero-memory-ignore"):
        zm.consent.refuse_if_project_ignored(project)
    (zm.home / "shop").rename(zm.home / "moved")
    assert zm.consent.is_project_ignored(project)
    (zm.home / "moved/.zero-memory-ignore").unlink()
    zm.projects.attach(locate(str(zm.home / "moved")))
    assert not zm.consent.is_project_ignored(project)


def uuid_7(at):
    digits = f"{int(at * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7{str(uuid.uuid4())[15:]}"


def event(kind, at=None, **fields):
    return {"timestamp": stamp(at), "type": "event_msg", "payload": {"type": kind, **fields}}


def turn(text, turn_id, at=None):
    return event("task_started", at, turn_id=turn_id), event("user_message", at, message=text)


def test_turns_that_codex_imports_from_another_client_stay_out(zm):
    project = zm.repository("shop")
    zm.switch("on", project)
    rollout = CodexRollout(SimpleNamespace(home=zm.home, project=project))
    rollout.append(*turn("copied", "external-import-turn-1"), event("task_complete", turn_id="external-import-turn-1"))
    rollout.append(*turn("carried on", uuid_7(time.time())))
    assert zm.captured() == zm.backfill() == ["carried on"]


@pytest.mark.parametrize("has_turn_ids", [True, False])
def test_the_history_that_an_older_codex_copies_into_a_fork_stays_out(zm, has_turn_ids):
    project = zm.repository("shop")
    zm.switch("on", project)
    now = time.time()
    rollout = CodexRollout(SimpleNamespace(home=zm.home, project=project), uuid_7(now), forked_from_id="parent")
    rollout.append({"timestamp": stamp(None), "type": "session_meta", "payload": {"id": "parent", "cwd": str(project)}})
    if has_turn_ids:
        rollout.append(*turn("copied", uuid_7(now - 86400)), *turn("carried on", uuid_7(now + 0.1)))
    else:
        zm.clock.step(5)
        rollout.append(event("user_message", message="copied"), event("user_message", now + 5, message="carried on"))
    assert zm.captured() == ["carried on"]
