"""Packs installed distributions back into wheels: the very versions that run here, with no index to ask."""

import base64
import csv
import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from email import message_from_string
from importlib import import_module, metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from zm import NAME
from zm.base.errors import ZmError

_OWN_PACKAGES = ("zm", "zm_shims", "zm_bundles")
_INSTALLERS_NOTES = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json", "uv_build.json")


def installed_closure() -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    waiting, seen = [(NAME, "")], set[tuple[str, str]]()
    while waiting:
        name, extra = wanted = waiting.pop()
        if wanted not in seen:
            seen.add(wanted)
            found[name] = metadata.distribution(name)
            for requirement in map(Requirement, found[name].requires or ()):
                if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                    waiting += [(canonicalize_name(requirement.name), each) for each in ("", *requirement.extras)]
    return list(found.values())


def write_wheel(distribution: metadata.Distribution, folder: Path) -> None:
    tags = message_from_string(distribution.read_text("WHEEL") or "").get_all("Tag")
    if not tags or not distribution.files:
        raise ZmError(f"{distribution.name} was not installed from a wheel. Export from a deploy script's environment.")
    tag = "-".join(".".join(dict.fromkeys(part)) for part in zip(*(each.split("-") for each in tags), strict=True))
    name = f"{re.sub(r'[-.]', '_', canonicalize_name(distribution.name))}-{distribution.version}-{tag}.whl"
    record_name = next(str(file) for file in distribution.files if re.fullmatch(r"[^/]+\.dist-info/RECORD", str(file)))
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as wheel:
        for inner_name, file in _contents(distribution):
            wheel.write(file, inner_name)
            digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).rstrip(b"=").decode()
            rows.writerow([inner_name, f"sha256={digest}", file.stat().st_size])
        rows.writerow([record_name, "", ""])
        wheel.writestr(record_name, record.getvalue())


def _contents(distribution: metadata.Distribution) -> Iterator[tuple[str, Path]]:
    is_own = distribution.name == NAME
    for file in distribution.files or ():
        is_metadata = file.parts[0].endswith(".dist-info")
        is_generated = (
            file.parts[0] == ".." or file.suffix == ".pyc" or (is_metadata and file.name in _INSTALLERS_NOTES)
        )
        if not is_generated and (is_metadata or not is_own):
            yield str(file), Path(str(file.locate()))
    # From wherever they are imported, which for a developer is the checkout.
    for package in _OWN_PACKAGES if is_own else ():
        root = Path(import_module(package).__path__[0])
        for path in sorted(root.rglob("*")):
            if path.is_file() and path.suffix != ".pyc":
                yield str(path.relative_to(root.parent)), path
