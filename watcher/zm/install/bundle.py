"""Exports a folder that installs zero-memory on another machine of the same kind, with no network and no checkout."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from zm.base.errors import Conflict, ZmError
from zm.clients.client import bundled
from zm.clients.table import CLIENTS
from zm.install.wheels import installed_closure, write_wheel
from zm.search.model_files import ModelFiles
from zm_bundles.check_bundle import CHECKSUMS_FILE, PLATFORM_FILE, platform_name


def deploy_script(client: str, helper: str) -> str:
    return bundled("deploy-client.sh").format(title=CLIENTS[client].profile.title, client=client, helper=helper)


def export_bundle(folder: Path, model: ModelFiles | None, on_progress: Callable[[str, int, int], None]) -> None:
    """Writes the bundle, which appears whole or not at all."""
    is_earlier_export = (folder / CHECKSUMS_FILE).is_file() and (folder / "check_bundle.py").is_file()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        advice = "Delete it" if is_earlier_export else "Name a new folder"
        raise Conflict(f"{folder} exists and is not an empty folder. {advice}, and run this again.")
    draft = folder.with_name(f".{folder.name}.{os.getpid()}")
    try:
        (draft / "wheels").mkdir(parents=True)
        _fill(draft, model, on_progress)
        folder.mkdir(exist_ok=True)
        for each in draft.iterdir():
            each.rename(folder / each.name)
    except OSError as error:
        raise ZmError(f"{error.filename}: {error.strerror}. The bundle was not made.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _fill(folder: Path, model: ModelFiles | None, on_progress: Callable[[str, int, int], None]) -> None:
    distributions = installed_closure()
    for done, distribution in enumerate(distributions):
        on_progress("Packing wheels", done, len(distributions))
        write_wheel(distribution, folder / "wheels")
    for file in model or ():
        (folder / "model").mkdir(exist_ok=True)
        shutil.copyfile(file, folder / "model" / file.name)
    for name in ("deploy-common.sh", "check_bundle.py"):
        (folder / name).write_text(bundled(name), encoding="utf-8")
    for client in CLIENTS:
        script = folder / f"deploy-zm-{client}.sh"
        script.write_text(deploy_script(client, "deploy-common.sh"), encoding="utf-8")
        script.chmod(0o755)
    (folder / PLATFORM_FILE).write_text(platform_name() + "\n")
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    sums = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(folder)}\n" for file in files]
    (folder / CHECKSUMS_FILE).write_text("".join(sums))
