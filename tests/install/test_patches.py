import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zm.base.formats.json_patch import patch_json
from zm.base.formats.jsonc import parse_object
from zm.install.patching.toml_patch import parse_toml, patch_toml

FILE = Path("config")
keys = st.text('ab/"é,]', max_size=3)
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["// no", "/* no */", ",}", "\\"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(keys, values, max_size=4)


@st.composite
def saved_json(draw):
    """An object as someone might have saved it."""
    text = json.dumps(draw(objects), indent=draw(st.sampled_from([None, 2, 4, "\t"])), ensure_ascii=draw(st.booleans()))
    lines = text.split("\n")
    for index, line in enumerate(lines[:-1]):
        if line[-1] not in "[{," and draw(st.booleans()):
            lines[index] += ","
        lines[index] += draw(st.sampled_from(["", "", ' // "a", note', " /* note, ] */", "\n// note"]))
    text = draw(st.sampled_from(["", "\ufeff", "// note\n"])) + "\n".join(lines) + draw(st.sampled_from(["", "\n"]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@settings(max_examples=300)
@given(saved_json(), objects)
def test_a_json_patch_gives_the_wanted_value(text, wanted):
    assert json.dumps(parse_object(patch_json(text, wanted), FILE), sort_keys=True) == json.dumps(
        wanted, sort_keys=True
    )


@settings(max_examples=300)
@given(saved_json(), values)
def test_what_is_added_to_json_comes_out_again_exactly(text, added):
    def grown(value):
        if isinstance(value, dict):
            return {key: grown(item) for key, item in value.items()} | {"ours": added}
        return [*value, {"ours": added}] if isinstance(value, list) else value

    original = parse_object(text, FILE)
    patched = patch_json(text, grown(original))
    assert parse_object(patched, FILE) == grown(original)
    assert patched.count("note") == text.count("note")
    assert patch_json(patched, original) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff# only a comment",
        "[mcp_servers]\n",
        'mcp_servers.other.command = "x"\n',
        'mcp_servers = { other = { command = "x" } }\n',
        '[mcp_servers.other]\ncommand = "x"\n\n\n[[skills]]\nwhen = 2026-01-01\n',
    ],
)
def test_a_toml_patch_works_on_every_layout(text):
    original = parse_toml(text, FILE)
    wanted = original | {"mcp_servers": original.get("mcp_servers", {}) | {"ours": {"args": ['it\'s \\ "odd"']}}}
    patched = patch_toml(text, wanted, FILE)
    assert parse_toml(patched, FILE) == wanted
    assert "".join(patch_toml(patched, original, FILE).split()) == "".join(text.split())
