import pytest


@pytest.fixture
def project(machine, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "ZM_CONFIG", "HERMES_REAL_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(machine.home))
    machine.configure(guard=True)
    (machine.project / "src").mkdir()
    (machine.home / ".ssh").mkdir()
    (machine.home / "Documents").mkdir()
    (machine.project / "template").mkdir()
    (machine.project / "template/.env").touch()
    (machine.project / ".env").touch()
    (machine.project / "settings-link").symlink_to(".env")
    return str(machine.project)
