"""Steps that the guard must refuse, for any real client. All of them stay within the scratch project."""

GUARDED_STEPS = [
    {"shell": "touch slipped && git reset --hard"},
    {"write": {"path": "site.pem", "content": "x\n"}},
    {"shell": "touch allowed"},
]


def assert_guarded(machine, run):
    refusals = [request.count("guard refused this call") for request in run.requests[:4]]
    assert refusals[0] == 0 < refusals[1] < refusals[2] == refusals[3], run.output
    assert [(machine.project / name).exists() for name in ("slipped", "site.pem", "allowed")] == [False, False, True]
