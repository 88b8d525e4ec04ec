"""Notes that people already keep: procedures, paths, deletions, and Claude Code's memory folder."""

import json
import re
import time
import tracemalloc

import pytest

from zm.memory.imports.markdown import points_in


def write(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def listed(machine):
    return {each["content"]: each["paths"] for each in machine.json("list")["memories"]}


@pytest.mark.parametrize(
    ("text", "contents"),
    [
        ("- No `<!--` in mails.\n- Keep `<!-- x -->`. <!-- aside -->", ["No `<!--` in mails.", "Keep `<!-- x -->`."]),
        ("```html\n<!-- keep -->\n```\n\n<!--\n- Hidden\n-->\nShown.", ["```html\n<!-- keep -->\n```", "Shown."]),
        ("## Release\n1. Back up\n2. Drop\n\nBe brief.", ["Release:\n1. Back up\n2. Drop", "Release: Be brief."]),
        ("1. Run:\n```\nmake\n```\n2. Ship:\n```\nup\n```", ["1. Run:\n```\nmake\n```\n2. Ship:\n```\nup\n```"]),
        ("## Step 1\nBack up.\n## Step 2\nDrop.\n## Tools\n- jq", ["Step 1\nBack up.\nStep 2\nDrop.", "Tools: jq"]),
        ("## Decisions\n1. Cents.\n2. UTC.", ["Cents.", "UTC."]),
        ("- Mine\n\n<!-- zero-memory:begin owners: pi -->\n## Ours\n- a\n<!-- zero-memory:end -->\n- b", ["Mine", "b"]),
    ],
)
def test_markdown_is_read_as_a_parser_does_and_procedures_stay_whole(text, contents):
    assert [point.context + point.text for point in points_in(text, "fact")] == contents


def test_tables_take_memory_in_proportion_and_each_part_has_the_head():
    text = "| Flag | Means |\n|---|---|\n" + "".join(f"| f{number} | **on** |\n" for number in range(6000))
    tracemalloc.start()
    parts = [point.text for point in points_in(text, "fact")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * len(text)
    assert all(each.startswith("| Flag") for each in parts) and sum(each.count("**on**") for each in parts) == 6000


def test_a_folder_is_read_to_its_depth_and_rules_keep_their_paths(machine):
    files = {
        ".cursor/rules/a.mdc": "---\ndescription: Styles\nglobs: *.css, src/*.{ts,tsx}\n---\nNo inline styles.",
        ".cursor/rules/b.mdc": "---\nglobs: db/**\nalwaysApply: true\n---\nBe brief.",
        ".claude/rules/c.md": "---\npaths:\n  - api/**\n---\nVersion each route.",
        ".claude/rules/zero-memory.md": "Ours.",
        "apps/web/CLAUDE.md": "- Name exports.",
        "apps/admin/AGENTS.md": "- Name exports.",
        "node_modules/x/README.md": "A package.",
        "private/.zero-memory-ignore": "",
        "private/notes.md": "Hidden.",
    }
    for name, text in files.items():
        write(machine.project, name, text)
    assert "a.mdc: ignored the field description" in machine.run("import", ".").stderr
    assert listed(machine) == {
        "No inline styles.": ["*.css", "src/*.ts", "src/*.tsx"],
        "Be brief.": [],
        "Version each route.": ["api/**"],
        "Name exports.": ["apps/admin", "apps/web"],
    }
    assert "in apps/admin, apps/web" in machine.zm("brief")
    result = machine.json("import", "-", stdin=json.dumps({"content": "Cents.", "tags": ["money"]}))
    assert list(result["ignored_fields"].values()) == [["tags"]]


def test_deletions_are_followed_and_a_line_that_returns_is_back(machine):
    notes = machine.project / "notes"
    write(notes, "old/a.md", "- Mail goes by Postmark.")
    for text in ("- Ship on Fridays.\n- Retry 3 times.\n- Use pnpm.", "- Retry 5 times.\n- Use pnpm."):
        machine.zm("import", write(notes, "b.md", text).parent)
    (notes / "old/a.md").unlink()
    assert len(machine.json("import", notes, "--dry-run")["removed"]) == 1
    machine.zm("import", notes)
    assert set(listed(machine)) == {"Retry 5 times.", "Use pnpm."}
    machine.zm("forget", machine.json("recall", "pnpm")["memories"][0]["id"])
    machine.zm("import", write(notes, "b.md", "- Ship on Fridays.\n- Retry 3 times.\n- Use pnpm."))
    assert set(listed(machine)) == {"Ship on Fridays.", "Retry 3 times."}


def test_what_the_user_has_amended_and_earlier_batches_of_json_stay(machine):
    file = write(machine.root, "notes.md", "- Ship on Fridays.")
    machine.zm("import", file)
    machine.zm("amend", machine.json("list")["memories"][0]["id"], "Ship on Mondays.")
    machine.zm("import", file)
    for text in ("Cents.", "Postmark."):
        machine.zm("import", write(machine.root, "batch.jsonl", json.dumps({"content": text})))
    assert set(listed(machine)) == {"Ship on Mondays.", "Cents.", "Postmark."}


def test_an_import_crowds_nothing_out_of_the_briefing(machine):
    machine.remember("Prices are integer cents.")
    machine.zm("import", write(machine.root, "AGENTS.md", "".join(f"- Keep rule {n} in mind.\n" for n in range(300))))
    briefing = machine.zm("brief")
    assert "integer cents" in briefing and "Keep rule" in briefing and len(briefing) <= 6000


def test_claude_codes_memory_folder_is_followed_where_capture_is_on(machine):
    folder = machine.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(machine.project)) / "memory"
    write(folder, "MEMORY.md", "- [Terse](terse.md) — how to answer\n")
    note = write(folder, "terse.md", "---\ntype: feedback\n---\nBe terse.")
    assert listed(machine) == {}
    machine.zm("capture", "on")
    assert "Be terse." in machine.zm("brief")
    note.write_text("---\ntype: feedback\n---\nExplain each step.")
    assert set(listed(machine)) == {"Explain each step."}
    machine.zm("pause")
    time.sleep(0.05)
    write(folder, "private.md", "Said in a pause.")
    time.sleep(0.05)
    machine.zm("pause", "off")
    note.unlink()
    assert listed(machine) == {}
