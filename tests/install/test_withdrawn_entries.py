"""What an earlier version wrote into a client's config, and should not have, is taken out again."""

HEADING = "[mcp_servers.zero-memory]\n"


def test_the_blanket_approval_of_codex_is_found_and_withdrawn(machine):
    config = machine.install("codex").home / ".codex/config.toml"
    clean = config.read_text()
    config.write_text(clean.replace(HEADING, f'{HEADING}default_tools_approval_mode = "approve"\n'))
    assert "zm install codex" in machine.run("doctor").stdout
    assert machine.install("codex") and config.read_text() == clean

    stricter = clean.replace(HEADING, f'{HEADING}default_tools_approval_mode = "prompt"\n')
    config.write_text(stricter)
    assert machine.install("codex") and config.read_text() == stricter
