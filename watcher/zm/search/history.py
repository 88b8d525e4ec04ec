"""Searches captured turns."""

from collections.abc import Sequence

from zm.search.encoder import Encoder
from zm.search.ranking import make_query
from zm.store.protocol import History
from zm.store.records import Turn


def search_turns(
    stored: History, encoder: Encoder, text: str, project_ids: Sequence[str], limit: int
) -> list[tuple[Turn, float]]:
    from zm.search.turn_ranking import rank_turns  # It needs numpy, which is slow to load.

    query = make_query(text, encoder)
    with stored.searching(project_ids) as index:
        return rank_turns(index, query, limit)
