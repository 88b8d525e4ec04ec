"""Generated config files, as people save them, get our entries and give them up again."""

import json
import tempfile
from pathlib import Path

import tomlkit
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from zm.base.paths import find_paths
from zm.clients.table import CLIENTS
from zm.install.installer import Installer
from zm.install.patching.editing import parse

words = st.sampled_from(["a", "b c", "no", "1.0", "é", "# x", "a: b", "it's", "two\nlines\n", ""])
values = st.recursive(
    words | st.booleans() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xyz"), inner, max_size=2),
    max_leaves=4,
)
tables = st.dictionaries(st.sampled_from(["other", "more"]), st.fixed_dictionaries({"command": values}), max_size=2)


def configs(**optional):
    whole = st.fixed_dictionaries({}, optional={"model": values, **optional, "zone": values})
    return whole.flatmap(lambda config: st.permutations(list(config.items())).map(dict))


@st.composite
def as_saved(draw, text, comment):
    lines = []
    for line in text.splitlines():
        lines += [line, *draw(st.sampled_from([[], [], [], [""], [f"{comment} note"]]))]
    text = draw(st.sampled_from(["", "\ufeff", f"{comment} note\n"])) + "\n".join(lines)
    return (text + draw(st.sampled_from(["", "\n", "\n\n"]))).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@st.composite
def yaml_files(draw):
    plugins = st.fixed_dictionaries({}, optional={"enabled": st.none() | st.lists(words, max_size=2), "x": values})
    config = draw(configs(plugins=st.none() | plugins, mcp_servers=st.none() | tables))
    style = {
        "default_flow_style": draw(st.sampled_from([False, False, None, True])),
        "default_style": draw(st.sampled_from([None, None, '"', "|"])),
        "indent": draw(st.sampled_from([2, 4])),
        "explicit_start": draw(st.booleans()),
        "explicit_end": draw(st.booleans()),
    }
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, **style)
    if draw(st.booleans()):
        text = text.replace(": null\n", ":\n")
    saved = draw(as_saved(text, "#"))
    try:
        yaml.safe_load(saved)
    except yaml.YAMLError:  # A comment has landed inside a text.
        return text
    return saved


@st.composite
def toml_files(draw):
    document = tomlkit.document()
    for key, value in sorted(draw(configs(mcp_servers=tables)).items(), key=lambda pair: pair[0] == "mcp_servers"):
        is_inline = isinstance(value, dict) and draw(st.booleans())
        document[key] = tomlkit.inline_table() if is_inline else value
        if is_inline:
            document[key].update(value)
    return draw(as_saved(document.as_string(), "#"))


@st.composite
def json_files(draw):
    hooks = st.dictionaries(st.sampled_from(["stop", "other"]), st.lists(st.just({"command": "x"}), max_size=2))
    config = draw(configs(hooks=st.none() | hooks, version=st.just(1)))
    return draw(as_saved(json.dumps(config, indent=draw(st.sampled_from([None, 2, "\t"]))), "//"))


def round_trip(client, name, text, edit):
    with tempfile.TemporaryDirectory() as home:
        paths, file = find_paths({"HOME": home}), Path(home, name)
        file.parent.mkdir()
        file.write_bytes(text.encode())

        def install():
            installer = Installer(paths, {})
            installer.apply(changes := installer.plan_install([installer.installation(CLIENTS[client])]))
            return changes

        def uninstall():
            installer = Installer(paths, {})
            installer.apply(installer.plan_uninstall([CLIENTS[client]]))
            return file.read_bytes().decode()

        assert install() and not install()
        installed = file.read_bytes().decode()
        assert "zm_shims" in installed and installed.count("note") == text.count("note")
        assert "\r\n" not in text or "\n" not in installed.replace("\r\n", "")
        assert uninstall() == text

        install()
        file.write_bytes(installed.replace("\ufeff", "").join([edit, ""]).encode())
        left = uninstall()
        assert left.startswith(edit) and without_empties(parse(left, file)) == without_empties(parse(text, file))


def without_empties(value):
    if not isinstance(value, dict):
        return value
    kept = {key: without_empties(item) for key, item in value.items() if key != "version"}
    return {key: item for key, item in kept.items() if item not in (None, {}, [])}


@settings(max_examples=80)
@given(yaml_files())
@example("")
@example("# only a note")
@example("---\n")
@example("null\n")
@example("all: &all [a]\nplugins:\n  enabled: *all\n")
@example("base: &base\n  plugins:\n    enabled: [a]\n<<: *base\n")
@example("plugins:\n  enabled: [\n    a,  # note\n    b,\n  ]\n")
@example("plugins:\n  enabled:\n  # - old\n  disabled: []\nmcp_servers:   # note\n")
@example("plugins: {}\nplugins:\n  enabled:\n    - a # note\n")
@example("when: 2026-01-01\n1: 2\ntext: >\n  folded")
def test_yaml(text):
    round_trip("hermes", ".hermes/config.yaml", text, "# edited\n")


@settings(max_examples=50)
@given(toml_files())
@example('mcp_servers.other.command = "x"\n')
@example('[mcp_servers]\nother = { command = "x" }\n\n[[skills]]\nwhen = 2026-01-01\n')
@example('[mcp_servers.other]\nenv = {\n  A = "1",  # note\n}\n')
def test_toml(text):
    round_trip("codex", ".codex/config.toml", text, "# edited\n")


@settings(max_examples=50)
@given(json_files())
@example("")
def test_json(text):
    round_trip("cursor", ".cursor/hooks.json", text, "// edited\n")
