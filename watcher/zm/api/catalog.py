"""Loads every operation. The command, MCP and the team server take `perform` and the list of tools from here."""

import importlib
import pkgutil

from zm.api import operations, pages
from zm.api.dispatch import perform
from zm.api.operation import OPERATIONS

__all__ = ["TOOLS", "perform"]

for _package in (operations, pages):
    for _module in pkgutil.iter_modules(_package.__path__, f"{_package.__name__}."):
        importlib.import_module(_module.name)

# Those that an agent needs most come first.
_FIRST = ("remember", "recall", "build_context", "search_history", "find_sessions", "read_session")
TOOLS = {name: OPERATIONS[name] for name in (*_FIRST, *sorted(OPERATIONS)) if OPERATIONS[name].effect}
