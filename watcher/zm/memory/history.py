"""Searching captured turns."""

from collections.abc import Sequence

from zm.memory.encoder import Encoder
from zm.memory.ranking import make_query, search_score
from zm.store.protocol import Conversations
from zm.store.records import Turn

TURN_TOKENS = 128


def search_turns(
    stored: Conversations, encoder: Encoder, text: str, project_ids: Sequence[str], limit: int
) -> list[tuple[Turn, float]]:
    query = make_query(text, encoder)
    scored = [
        (turn, search_score(query, turn.text, evidence))
        for turn, evidence in stored.match(query, project_ids, limit + 200)
    ]
    scored.sort(key=lambda pair: (pair[1], pair[0].at), reverse=True)
    return [pair for pair in scored if pair[1] > 0][:limit]
