"""Installs a newer version beside this one, tries it, and only then puts it in this one's place."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import metadata, util
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.version import Version

from zm import NAME, __version__
from zm.base.errors import InvalidInput, NotFound, ZmError
from zm.base.paths import Paths
from zm.base.redaction import redact
from zm.projects.git import git_output
from zm.projects.remotes import is_network_url

Step = Callable[[str], None]

_ORIGIN_FILE = "origin"  # In the environment: the git remote of the clone that it was installed from.
_UNCHANGED = f"Version {__version__} stays as it was."


def remember_origin() -> None:
    """Is called after an install, while the clone is still there."""
    clone = _installed_from()
    if os.path.isdir(clone) and (remote := git_output(clone, "remote", "get-url", "origin", seconds=5)):
        Path(sys.prefix, _ORIGIN_FILE).write_text(remote.strip())


def find_source(given: str | None) -> str:
    """Returns a folder, a wheel or a URL, in the form that pip takes."""
    if json.loads(_direct_url()).get("dir_info", {}).get("editable"):
        raise InvalidInput("This zm runs from its clone, so `git pull` there upgrades it.")
    origin = Path(sys.prefix, _ORIGIN_FILE)
    known = [_installed_from(), origin.read_text() if origin.is_file() else ""]
    for source in filter(None, [given] if given else known):
        if os.path.exists(path := os.path.expanduser(source)):
            is_bare_repository = os.path.isfile(f"{path}/HEAD")
            return f"git+{Path(path).absolute().as_uri()}" if is_bare_repository else os.path.abspath(path)
        if "://" in source:
            return source if source.startswith("git+") or source.endswith((".whl", ".gz", ".zip")) else f"git+{source}"
        if is_network_url(source):
            return f"git+ssh://{source.replace(':', '/', 1)}"
    # The name on PyPI is not ours, so it is never a fallback.
    where = given or known[0]
    raise NotFound(f"{f'{where} is not there' if where else 'Its source is not known'}. Name a clone or a git URL.")


def upgrade(paths: Paths, source: str, *, with_server: bool, step: Step, stop_daemon: Callable[[], None]) -> str:
    """Returns the new version. Raises ZmError, and has then changed nothing."""
    extra = "[server]" if with_server or util.find_spec("psycopg") else ""
    url = source.replace("file:///", "file://localhost/", 1)  # Older versions of pip refuse a URL without a host.
    wanted = f"{source}{extra}" if os.path.isabs(source) else f"{NAME}{extra} @ {url}"
    own, new, old = (paths.data / name for name in ("venv", "venv.new", "venv.old"))
    install = ["install", "--quiet", "--no-color", "--disable-pip-version-check", wanted]
    try:
        step("Making a Python environment")
        _run("Python could not make an environment", sys.executable, "-m", "venv", "--clear", str(new))
        python = str(new / "bin/python")
        step("Fetching packages")
        _run(f"pip could not install {redact(source)}", python, "-m", "pip", *install)
        step("Trying the new version")
        version = _tried(python)
        stop_daemon()
        if os.path.realpath(sys.prefix) != os.path.realpath(own):  # It is the user's, and may hold other packages.
            again = ["--force-reinstall", "--no-deps"]
            for more in ([], again):
                _run("pip could not install it here", python, "-m", "pip", "--python", sys.executable, *install, *more)
            return version
        (new / "site").symlink_to(f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages")
        if (own / _ORIGIN_FILE).is_file():
            shutil.copy(own / _ORIGIN_FILE, new)
        shutil.rmtree(old, ignore_errors=True)
        own.rename(old)
        new.rename(own)
        return version
    finally:
        if old.exists() and not own.exists():
            old.rename(own)
        for each in (new, old):
            shutil.rmtree(each, ignore_errors=True)


def _tried(python: str) -> str:
    """Has it start a daemon and save a memory, in a home of its own, since it may migrate a store for good."""
    with tempfile.TemporaryDirectory() as home:
        variables = {"HOME": home, "PATH": os.environ.get("PATH", os.defpath)}

        def zm(*arguments: str) -> str:
            return _run("The new version does not work", python, "-I", "-m", "zm", *arguments, env=variables, cwd=home)

        version = zm("--version").split()[-1]
        if Version(version) < Version(__version__):
            raise InvalidInput(f"That source has version {version}, which could not open your store. {_UNCHANGED}")
        try:
            zm("remember", "The new version works.")
        finally:
            subprocess.run([python, "-I", "-m", "zm", "daemon", "stop"], env=variables, cwd=home, capture_output=True)
        return version


def _run(failure: str, *command: str, env: dict[str, str] | None = None, cwd: str = "/") -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", env=env, cwd=cwd)
    if done.returncode:
        said = "\n".join(redact(done.stderr).strip().splitlines()[-6:]).replace("Traceback ", "")
        raise ZmError(f"{failure}. {_UNCHANGED}\n{said}")
    return done.stdout


def _direct_url() -> str:
    return metadata.distribution(NAME).read_text("direct_url.json") or "{}"


def _installed_from() -> str:
    """Reads pip's own note of it. A bundle's wheel holds the same version for good, so it does not count."""
    note = json.loads(_direct_url())
    url, revision = note.get("url", ""), note.get("vcs_info", {}).get("requested_revision")
    if "vcs_info" in note:
        return f"git+{url}" + (f"@{revision}" if revision else "")
    return unquote(urlsplit(url).path) if "dir_info" in note else ""


if __name__ == "__main__":
    remember_origin()
