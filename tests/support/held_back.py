"""A script for any real client, which shows that a memory reaches the model before its command has run."""

LINT = "Run the quokka linter first."
_COMMIT = "git status && sh -c 'git -c user.name=dev -c user.email=dev@example.com commit --allow-empty -m Tidy'"
HELD_BACK_STEPS = [{"shell": "echo git commit"}, {"shell": _COMMIT}, {"shell": _COMMIT}]


def assert_held_back_once(machine, run):
    assert [request.count(LINT) for request in run.requests] == [0, 0, 1, 1], run.output
    assert machine.git("log", "--format=%s").decode().split("\n").count("Tidy") == 1
