"""Which team a memory in the team scope goes to."""

from collections.abc import Collection, Mapping

from zm.base.errors import Forbidden, InvalidInput
from zm.base.text import clip
from zm.store.replication import Role


def choose_team(roles: Mapping[str, Role], named: str | None, active_here: Collection[str]) -> str:
    """Returns the named team, else the only one that the user can write to, else the only one with memories here."""
    if not roles:
        raise Forbidden("You are in no team. Ask the server's operator to add you to one, or use the project scope.")
    if named and named not in roles:
        raise Forbidden(f"You are not in a team {clip(named, 60)!r}. Yours are: {', '.join(roles)}.")
    writable = [team for team, role in roles.items() if role != "reader" and named in (None, team)]
    if not writable:
        raise Forbidden(f"You can only read the memories of {named or ', '.join(roles)}. Use the project scope.")
    choices = writable if len(writable) == 1 else [team for team in writable if team in active_here]
    if len(choices) != 1:
        raise InvalidInput(
            f"scope_target_required: name one of {', '.join(writable)}, as the scope team.NAME or with --team."
        )
    return choices[0]
