"""Run in an exported bundle: fails unless the bundle is whole and was made for this Python and machine."""

import hashlib
import platform
import sys
from pathlib import Path

PLATFORM_FILE = "PLATFORM"
CHECKSUMS_FILE = "SHA256SUMS"
WRONG_PLATFORM = 3


def platform_name() -> str:
    """All that decides whether compiled wheels fit."""
    system = sys.platform + ("-musl" if sys.platform == "linux" and platform.libc_ver()[0] != "glibc" else "")
    return f"{system}-{platform.machine()}-{sys.implementation.cache_tag}{getattr(sys, 'abiflags', '')}"


def main(folder: Path) -> None:
    made_for = (folder / PLATFORM_FILE).read_text().strip()
    if made_for != platform_name():
        print(f"This bundle is for {made_for}, but this is {platform_name()}.", file=sys.stderr)
        sys.exit(WRONG_PLATFORM)
    listed = (line.split("  ", 1) for line in (folder / CHECKSUMS_FILE).read_text().splitlines())
    sums = {name: digest for digest, name in listed}
    for name in sorted({*sums, *(f"wheels/{wheel.name}" for wheel in folder.glob("wheels/*.whl"))}):
        file = folder / name
        if not file.is_file() or hashlib.sha256(file.read_bytes()).hexdigest() != sums.get(name):
            sys.exit(f"{file} does not match the bundle's checksums. Copy the bundle again.")


if __name__ == "__main__":
    try:
        main(Path(__file__).parent)
    except (OSError, ValueError) as error:
        sys.exit(f"The bundle is not whole ({error}). Copy it again.")
