"""Adds what is new in the public interface to tests/compatibility/interface.txt. It never takes a line away."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.interface import answered, declared
from support.machine import CHECKOUT, Machine

RECORD = CHECKOUT / "tests/compatibility/interface.txt"

with tempfile.TemporaryDirectory() as scratch, closing(Machine(scratch)) as machine:
    lines = {*RECORD.read_text().splitlines(), *declared(), *answered(machine)}
RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
