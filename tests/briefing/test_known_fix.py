import pytest

from support.transcripts import ClaudeTranscript
from zm.capture.error_signature import signature_of

ERROR = "{when} ERROR: connection to {where} refused: pool size {number} exhausted after 1.{number}s"
FIRST = ERROR.format(when="2026-01-01T10:00:00Z", where="/var/run/db/a.sock", number=20)
AGAIN = ERROR.format(when="2026-03-09T23:59:01Z", where="/tmp/x9f3/db.sock", number=5)


def test_paths_times_and_numbers_do_not_matter_but_names_do():
    assert signature_of(f"Running 3 tests\n{FIRST}\nmake: *** [test] Error 1") == signature_of(AGAIN) is not None
    missing = [signature_of(f"ModuleNotFoundError: No module named '{name}'") for name in ("yaml", "numpy")]
    assert len(set(missing)) == 2 and None not in missing


PYTEST_BANNER = "=== test session starts ===\nplugins: rerunfailures-14.0, error-for-skips-2.0\ncollected 3 items\n"


@pytest.mark.parametrize(
    ("output", "one", "other"),
    [
        (
            PYTEST_BANNER + "____ ERROR collecting tests/test_a.py ____\n"
            "ImportError while importing test module '/a/test_a.py'.\nE   ModuleNotFoundError: No module named '{}'",
            "yaml",
            "numpy",
        ),
        (
            PYTEST_BANNER + "    # must not be missing\nE   assert 1 == 2\nFAILED a.py::{} - assert",
            "test_tax",
            "test_fee",
        ),
        (PYTEST_BANNER + "    cannot_happen('invalid input')\nE   fixture '{}' not found", "database", "browser"),
        ("Compiling thiserror v1.0\nCompiling error-chain v0.1\nerror[E0425]: cannot find value `{}`", "tax", "fee"),
        ("Requirement already satisfied: six in /a\nERROR: No matching distribution found for {}", "yamll", "numpi"),
        ("  throw err;\nError: Cannot find module '{}'\nRequire stack:", "./utils/date", "@aws-sdk/client-s3"),
        ("a.ts(1,2): error TS2307: Cannot find module '{}'.", "@aws-sdk/client-s3", "@aws-sdk/client-sqs"),
        ("a.go:4:2: no required module provides package {}; to add it:", "example.com/a/b", "example.com/a/c"),
    ],
)
def test_different_errors_under_the_same_banner_differ(output, one, other):
    assert len({signature_of(output.format(one)), signature_of(output.format(other)), None}) == 3


def test_a_missing_module_is_the_same_from_any_folder():
    for names in (("./utils/date", "../../utils/date"), ("/srv/a/main.js", "/tmp/b/main.js")):
        assert len({signature_of(f"Error: Cannot find module '{name}'") for name in names}) == 1


@pytest.mark.parametrize(
    "output",
    [
        "",
        "exit 1",
        "Error",
        "FAIL\nexit status 1",
        "make: *** [Makefile:3: test] Error 2",
        "npm error code 1\nnpm error A complete log of this run can be found in: /tmp/a.log",
        "1 failed, 20 passed in 0.3s",
    ],
)
def test_a_generic_error_has_no_signature(output):
    assert signature_of(output) is None


def told_after(machine, steps, output=AGAIN):
    """`steps` follow a failed `make test`: a path is an edit, and anything else a command that passes."""
    machine.zm("capture", "on")
    transcript = ClaudeTranscript(machine)
    transcript.append(*transcript.tool("Bash", {"command": "make test"}, f"Exit code 2\n{FIRST}", failed=True))
    for step in steps:
        tool = (
            ("Edit", {"file_path": f"{machine.project}{step}"}) if step.startswith("/") else ("Bash", {"command": step})
        )
        transcript.append(*transcript.tool(*tool))
    machine.zm("sync")
    failure = {"tool_input": {"command": "pytest"}, "error": f"Exit code 1\n{output}"}
    return machine.hook("claude", "PostToolUseFailure", **failure).for_model


def test_what_was_done_is_told_once_and_in_any_client(installed):
    told = told_after(installed, ["cat pool.conf", "/pool.conf", "make restart-db", "make test 2>&1"])
    assert (
        "- Failed: make test\n- Then edited: pool.conf\n- Then ran: make restart-db\n- Then passed: make test" in told
    )
    assert "KNOWN FIX" not in installed.hook("claude", "PostToolUseFailure", error=f"Exit code 1\n{AGAIN}").text

    def codex(command, **fields):
        return installed.hook(
            "codex", "PostToolUse", tool_input={"command": command}, tool_response=AGAIN, **fields
        ).text

    assert codex("tail -n 5 server.log") == codex("pytest", session="s2", cwd=installed.repository("other")) == ""
    assert "make restart-db" in codex("pytest")


@pytest.mark.parametrize(
    ("steps", "is_fix"),
    [
        (["POOL=50 make test"], True),
        (["make restart-db && make test"], True),
        (["make test"], False),
        (["/pool.conf"], False),
        (["/pool.conf", "make lint"], False),
        (["/pool.conf", "make test | tail"], False),
        (["/pool.conf", "make test || true"], False),
        (["/pool.conf", "make test; echo done"], False),
        ([*(f"/file{number}" for number in range(12)), "make test"], False),
    ],
)
def test_only_a_true_pass_after_a_change_is_a_fix(installed, steps, is_fix):
    assert ("KNOWN FIX" in told_after(installed, steps)) == is_fix


def test_another_error_gets_no_fix(installed):
    assert "KNOWN FIX" not in told_after(installed, ["/pool.conf", "make test"], "ERROR: disk quota exceeded")


@pytest.mark.parametrize(
    ("failed", "error", "steps", "instead"),
    [
        ("npm test", "npm error Missing script: test", ["cat package.json", "pnpm vitest run"], "pnpm vitest run"),
        ("gh pr view --comments-all", "unknown flag: --comments-all", ["gh pr view --json body"], "--json body"),
        ("npm test", "npm error Missing script: test", ["/package.json", "pnpm vitest run"], None),
        ("npm test", "npm error Missing script: test", ["ls", "pwd", "ls src", "pnpm vitest run"], None),
        ("npm test", "npm error Missing script: test", ["npm install"], None),
        ("pytest", "FAILED a.py::test_tax - assert rounding holds", ["pytest b.py"], None),
    ],
)
def test_another_command_that_did_the_job_is_a_fix_for_a_wrong_call(installed, failed, error, steps, instead):
    installed.zm("capture", "on")
    transcript = ClaudeTranscript(installed).run(failed, error, 1)
    for step in steps:
        transcript.edit(step[1:]) if step.startswith("/") else transcript.run(step)
    installed.zm("sync")
    failure = {"tool_input": {"command": failed}, "error": f"Exit code 1\n{error}"}
    told = installed.hook("claude", "PostToolUseFailure", **failure).for_model
    assert instead in told.partition("- This worked instead: ")[2] if instead else "KNOWN FIX" not in told
