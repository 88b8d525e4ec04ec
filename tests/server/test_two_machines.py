"""One user's sessions on their second machine, and news of what teammates did."""

from support.transcripts import ClaudeTranscript


def laptop_of(person, machine):
    person.sign_in_on(machine).zm("capture", "on")
    machine.zm("config", "set", "uploadTurns", "true")
    transcript = ClaudeTranscript(machine, branch="refunds").say("Add the zanzibar refund window.", "Half done.")
    machine.zm("sync")
    return transcript


def test_the_second_machine_gets_the_hand_off_and_erasures_go_both_ways(server, new_machine, team):
    person, laptop, desktop = server.user("ann", **{team: "writer"}), new_machine(), new_machine()
    transcript = laptop_of(person, laptop)
    person.sign_in_on(desktop).zm("sync")
    briefing = desktop.zm("brief")
    assert "on branch refunds" in briefing and "Last request: Add the zanzibar refund window." in briefing
    assert [each["id"] for each in desktop.json("sessions", "refund window")["sessions"]] == [transcript.session]
    asked = {"after": {laptop.json("status")["project"]["id"]: 0}}
    assert "zanzibar" not in server.user("bob", **{team: "admin"}).post("/sync/history", asked).text

    desktop.zm("forget", "--erase", "--session", transcript.session)
    desktop.zm("sync")
    laptop.zm("sync")
    assert laptop.json("sessions")["sessions"] == [] and b"anzib" not in laptop.stored_bytes() + desktop.stored_bytes()


def test_a_machine_that_has_refused_capture_keeps_none_of_them(one_server, new_machine):
    person, laptop, desktop = one_server.user("ann"), new_machine(), new_machine()
    laptop_of(person, laptop)
    desktop.configure(downloadTurns=False)
    person.sign_in_on(desktop).zm("sync")
    desktop.zm("capture", "on")
    desktop.zm("capture", "off")
    desktop.zm("config", "unset", "downloadTurns")
    assert desktop.captured() == []


def test_the_author_is_told_when_a_teammate_reverses_a_decision(one_server, machine, team):
    ann, bob = (one_server.user(name, **{team: "writer"}) for name in ("ann", "bob"))
    ann.sign_in_on(machine).install("claude")
    old, own = (machine.remember(text, "--kind", "decision", "--scope", "team") for text in ("Use Celery.", "Cents."))
    machine.zm("sync")
    bob.remember("Use Temporal.", scope="team", links=[{"dst": old, "type": "supersedes"}])
    ann.call("amend_memory", memory_id=own, content="Prices are cents.")
    told = f'decision "Use Celery." was replaced by {bob.name} with "Use Temporal."'
    assert machine.run("sync").stderr.count("Your ") == 1 and told in machine.zm("status")
    started = machine.hook("claude", "SessionStart")
    assert told in started.for_person and f"[replaced by {bob.name}] Use Celery." in started.for_model
    assert told not in machine.hook("claude", "SessionStart", "s2").for_person
    machine.zm("review", "--reject", old)
    assert "Celery" not in machine.zm("status") + machine.zm("brief")


def test_a_branch_and_an_end_reach_teammates(server, machine, team):
    ann, bob = (server.user(name, **{team: "writer"}) for name in ("ann", "bob"))
    ann.sign_in_on(machine).git("switch", "-qc", "trial")
    memory_id = machine.remember("Orders are in MongoDB.", "--scope", "team", "--until", "2099-01-01")
    machine.zm("sync")
    (seen,) = bob.call("recall", query="orders")["memories"]
    assert (seen["branch"], seen["branch_state"], seen["until"][:4]) == ("trial", "open", "2099")
    machine.git("commit", "-q", "--allow-empty", "-m", "Try it")
    machine.git("branch", "-f", "main")
    machine.zm("amend", memory_id, "--until", "never")
    machine.zm("sync")
    (seen,) = bob.call("recall", query="orders")["memories"]
    assert (seen["branch_state"], seen.get("until")) == ("landed", None)
