"""What a shell offers for an argument. Each loads what it needs only when it is asked."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def files(_context: object, _parameter: object, typed: str) -> list["CompletionItem"]:
    from click.shell_completion import CompletionItem

    return [CompletionItem(typed, type="file")]


def clients(_context: object, _parameter: object, typed: str) -> list[str]:
    from zm.clients.table import CLIENTS

    return [name for name in CLIENTS if name.startswith(typed)]


def settings(_context: object, _parameter: object, typed: str) -> list[str]:
    from zm.base.settings_file import FIELDS

    return [name for name in FIELDS if name.startswith(typed)]
