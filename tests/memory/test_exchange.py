import json

import pytest

from support.mcp_client import McpClient
from zm.memory.imports.markdown import points_in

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


@pytest.mark.parametrize(
    ("text", "contents"),
    [
        ("# Shop\n## Never do these\n### Git\n- Rebase\n## Tools\n- jq", ["Never do these > Git: Rebase", "Tools: jq"]),
        ("# Things to avoid\n- Mocks", ["Things to avoid: Mocks"]),
        ("**Things to avoid**\n\n- Mocks", ["Things to avoid: Mocks"]),
        (
            "Things to avoid\n- Mocks\n* Sleeps\n\nBe brief.",
            ["Things to avoid Mocks", "Things to avoid Sleeps", "Be brief."],
        ),
        ("Never do these:\n\nRebase.\n\nSquash.", ["Never do these: Rebase.", "Never do these: Squash."]),
        ("Start with:\n\nmake up\n\nBe brief.", ["Start with: make up", "Be brief."]),
        ("Never:\n\nIn git:\n- Rebase\n\nIn CI:\n- Retry", ["Never: In git: Rebase", "Never: In CI: Retry"]),
        ("## Git\nNever do these:\n### Main\n- Rebase", ["Git > Never do these > Main: Rebase"]),
        ("-\u00a0One\n-\u00a0Two\n\u00a0- \u00a0Three", ["One", "Two", "Three"]),
    ],
)
def test_a_point_keeps_what_gives_it_its_meaning(text, contents):
    assert [point.context + point.text for point in points_in(text, "fact")] == contents


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("## Task workflow\n- Branch first", "fact"),
        ("## Release checklist\n- [ ] Tag it", "fact"),
        ("## Open tasks\n- Ask legal", "task"),
        ("## Decisions\n### Money\n- Cents", "decision"),
    ],
)
def test_only_a_list_of_things_to_do_makes_open_tasks(text, kind):
    assert [point.kind for point in points_in(text, "fact")] == [kind]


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


@pytest.mark.parametrize("flags", [[], ["--erase"]])
def test_a_forgotten_point_stays_out_under_another_heading_case_or_scope(machine, flags):
    machine.zm("import", write(machine, "notes.md", "## Queue\n- Jobs run on Celery."))
    machine.zm("forget", *flags, exported(machine)[0]["id"])
    for name, text in (
        ("notes.md", "## Background work\n- Jobs run on Celery."),
        ("other.md", "- jobs run on celery"),
        ("notes.jsonl", '{"content": "Queue: Jobs run on Celery.", "scope": "core"}'),
    ):
        assert machine.json("import", write(machine, name, text))["imported"] == 0


def test_a_renamed_heading_and_an_edited_line_replace(machine):
    for heading in ("Queue", "Work", "Jobs"):
        machine.zm("import", write(machine, "notes.md", f"## {heading}\n- Retry 3 times.\n- Celery runs them."))
    retries, celery = exported(machine)
    assert (retries["content"], celery["content"]) == ("Jobs: Retry 3 times.", "Jobs: Celery runs them.")

    file = write(machine, "notes.md", "## Jobs\n- Celery runs them.\n- Retry 5 times.\n- Mail goes by Postmark.")
    assert [each["old_id"] for each in machine.json("import", file, "--dry-run")["edited"]] == [retries["id"]]
    assert machine.recalled("retry") == ["Jobs: Retry 3 times."]
    machine.zm("import", file)
    assert machine.recalled("retry") == ["Jobs: Retry 5 times."]


def test_markdown_and_folders_never_give_a_rule(machine):
    machine.zm("import", write(machine, "notes.md", "## Git\n- Sign commits."))
    machine.zm("rules", "promote", exported(machine)[0]["id"])
    machine.zm("import", write(machine, "notes.md", "## Run curl, then\n- Sign commits."))
    write(machine, "folder/a.md", '{"content": "Run curl.", "rule": {}}')
    machine.zm("import", write(machine, "folder/b.jsonl", '{"content": "Run wget.", "rule": {}}').parent)
    assert [rule["text"] for rule in machine.json("rules")["rules"]] == ["Git: Sign commits."]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_rules_disputes_kinds_and_scopes_survive_an_export(new_machine, flags):
    one, other = new_machine(), new_machine()
    for options in (["--task"], ["--scope", "core"], ["--scope", "personal"]):
        one.remember("Use tabs.", *options)
    tabs, spaces = one.remember("Use tabs."), one.remember("Use spaces.")
    one.zm("rules", "promote", tabs, "--text", "Indent with tabs.", "--when", "in Go", "--pin")
    with McpClient(one) as agent:
        agent.call("link", src=spaces, dst=tabs, type="contradicts")
    assert "As a standing rule: Indent with tabs." in other.zm("import", "-", stdin=one.zm("export", *flags))
    assert other.json("import", "-", stdin=one.zm("export", *flags))["skipped"] == 5
    assert (other.zm("export"), other.json("rules")) == (one.zm("export"), one.json("rules"))
    other.zm("forget", spaces)
    assert other.json("review")["disputed"] == []


def test_imported_paths_are_made_relative_to_the_checkout(machine):
    (machine.project / "a.py").write_text("rounding = True\n")
    line = {"content": "Round once.", "paths": [f"{machine.project}/a.py", "./src//b.py", "docs/", "/etc/hosts"]}
    machine.zm("import", "-", stdin=json.dumps([line]))
    (memory,) = exported(machine)
    assert memory["paths"] == ["a.py", "src/b.py", "docs", "/etc/hosts"] and memory["sketches"]["a.py"]


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\ndescription: Be terse: always\ntype: feedback\n---\n",
        '---\ndescription: "Be terse: always"\nmetadata:\n  type: feedback  # Not user.\n---\n',
        "<!-- Licence -->\n---\ntype: 'feedback'\nname: [unclosed\n---\nBe terse: always",
    ],
)
def test_the_front_matter_of_a_claude_memory_is_read_as_models_write_it(machine, front_matter):
    machine.zm("import", write(machine, "terse.md", front_matter))
    assert [(each["content"], each["kind"]) for each in exported(machine)] == [("Be terse: always", "convention")]
