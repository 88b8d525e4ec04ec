"""Takes the turns that the user's other machines have uploaded, and drops those that they have erased."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import SCRIPTED_KEY, Batch, ToolCall, Work
from zm.sync import wire
from zm.sync.link import Link

_ERASURES = ""  # In place of a project's id, in the cursor.


@dataclass
class Downloader:
    _store: Store
    _projects: ProjectRegistry
    _link: Link
    _wanted: Callable[[], Collection[str]]  # The ids of the projects whose turns may be kept here.

    def take_page(self) -> int:
        """Returns how much it got."""
        replica, account = self._store.replica, self._store.replica.account()
        projects = filter(None, map(self._projects.get, self._wanted()))
        homes, cursor = {wire.Repository.of(each).id: each.id for each in projects}, replica.turns.received()
        if account is None or (not homes and account.turns_sent is None):
            return 0
        asked = wire.AskHistory(
            after={each: cursor.get(each, 0) for each in homes}, erased_after=cursor.get(_ERASURES, 0)
        )
        page = self._link.call("/sync/history", asked.model_dump_json().encode(), wire.History)
        if page.turns and account.turns_sent is None:  # From now on, an erasure here is passed on too.
            replica.save_account(replace(account, turns_sent=0))
        self._store.erasing.withdraw_turns(page.erased)
        batch = Batch(None)
        for shared in (each for each in page.turns if each.project.id in homes):
            turn = replace(shared.turn(), project_id=homes[shared.project.id])
            if not self._store.conversations.row_under(turn.key):
                of_session = turn.client, turn.session_id, turn.project_id
                batch.turns.append(turn)
                batch.work.append(Work(*of_session, shared.branch, turn.at))
                if shared.is_scripted:
                    batch.facts.append(
                        ToolCall(turn.key + SCRIPTED_KEY, *of_session, turn.position, turn.at, "scripted", "")
                    )
        if batch.turns:
            self._store.lessons.mark_read([turn.key for turn in batch.turns])  # Their own machine learns from them.
            self._store.conversations.append(batch)
        moved_on = page.after | {_ERASURES: page.erased_after}
        if any(cursor.get(name, 0) != number for name, number in moved_on.items()):
            replica.turns.note_received(moved_on)
        return len(page.turns) + len(page.erased)
