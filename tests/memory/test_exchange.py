import json

import pytest

from support.mcp_client import McpClient

GUIDANCE = """# CLAUDE.md

This file provides guidance to Claude Code when working in this repository.

@docs/more.md
<!-- a note to self -->

## Testing

- Run `make test` before
  every commit.
- Never mock the database:
  - use the fixture instead

Start the services with:

```sh
# not a heading
make up
```

## Decisions

1. Prices are integer cents.

- [ ] Ask legal about refunds.
- [x] Done long ago.
"""
CLAUDE_MEMORY = (
    "---\nname: terse\ndescription: How to answer\ntype: feedback\n---\n\nBe terse.\n\n**Why:** diffs say it.\n"
)


def write(machine, name, content):
    file = machine.root / name
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def exported(machine, **options):
    return [json.loads(line) for line in machine.zm("export", **options).split("\n") if line]


@pytest.mark.parametrize("saved_as", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_guidance_becomes_one_memory_for_each_point(machine, saved_as):
    file = write(machine, "CLAUDE.md", saved_as(GUIDANCE))
    assert machine.json("import", file, "--dry-run")["imported"] == 5
    assert exported(machine) == []
    machine.zm("import", file)
    assert [(each["kind"], each["content"]) for each in exported(machine)] == [
        ("convention", "Testing: Run `make test` before every commit."),
        ("convention", "Testing: Never mock the database:\n  - use the fixture instead"),
        ("convention", "Testing: Start the services with:\n```sh\n# not a heading\nmake up\n```"),
        ("decision", "Prices are integer cents."),
        ("task", "Ask legal about refunds."),
    ]
    assert exported(machine)[0]["source"] == f"{file}:10"
    again = machine.json("import", file)
    assert (again["imported"], again["skipped"], machine.json("rules")["rules"]) == (0, 5, [])


def test_claude_codes_memory_folder(machine):
    write(machine, "memory/MEMORY.md", "- [Terse](terse.md) — how to answer\n")
    machine.zm("import", write(machine, "memory/terse.md", CLAUDE_MEMORY).parent)
    assert [(each["kind"], each["content"]) for each in exported(machine)] == [
        ("convention", "Be terse.\n\n**Why:** diffs say it.")
    ]


def test_bad_lines_are_reported_by_number_and_the_rest_is_imported(machine):
    lines = [
        '\ufeff{"content": "One."}',
        "",
        "# note",
        "{oops",
        '{"kind": "fact"}',
        '{"content": "x", "kind": "rumour"}',
    ]
    lines += ['{"content": "Two, password=hunter2", "extra": 1,} // note', "[1]"]
    file = write(machine, "memories.jsonl", "\r\n".join(lines))
    done = machine.run("import", file, "--json")
    result = json.loads(done.stdout)
    assert (result["imported"], result["skipped"], [each["line"] for each in result["errors"]]) == (2, 4, [4, 5, 6, 8])
    assert "line 5: content" in done.stderr
    assert b"hunter2" not in machine.stored_bytes()
    assert "line 1" in machine.refusal("import", write(machine, "bad.jsonl", "oops"))
    assert "does not exist" in machine.refusal("import", machine.root / "missing.md")


def test_export_round_trips(new_machine):
    one, other = new_machine(), new_machine()
    (one.project / "a.py").write_text("rounding = True\n")
    one.remember("Line one.\n  Line two \u2028 数据", "--kind", "gotcha", "--path", "a.py", "--cue", "money", "--pin")
    one.remember("I like tabs.", "--scope", "personal")
    one.zm("forget", one.remember("Gone."))
    assert other.json("import", "-", stdin=one.zm("export"))["imported"] == 2
    assert other.zm("export") == one.zm("export")


@pytest.mark.parametrize("removal", [["forget"], ["forget", "--erase"], ["remember", "Newer.", "--supersedes"]])
def test_what_was_retired_does_not_return_through_an_import(machine, removal):
    memory_id = machine.remember("Jobs run on Celery.")
    file = write(machine, "backup.jsonl", machine.zm("export"))
    machine.zm(*removal, memory_id)
    assert machine.json("import", file)["imported"] == 0
    with McpClient(machine) as agent:
        given = {"kind": "fact", "target": "project", "source_path": "notes.md"}
        assert agent.call("import_memory", content="Jobs run on Celery.", source_hash="a", **given)["skipped"]
        assert agent.call("import_memory", content="Mail goes by Postmark.", source_hash="b", **given)["memory_id"]
        assert agent.call("import_memory", content="Other words.", source_hash="b", **given)["skipped"]
    assert machine.recalled("celery") == []
    machine.remember("Jobs run on Celery.")
    assert machine.recalled("celery") == ["Jobs run on Celery."]
