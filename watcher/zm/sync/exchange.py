"""One whole exchange with the server: who am I, here is what changed, what is new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from zm.store.local.syncing.replica import Replica
from zm.sync import wire
from zm.sync.downloading import Downloader
from zm.sync.health import AccountRemoved, AnotherServer, ReadOnly, Trouble
from zm.sync.link import PROBE_SECONDS, Link
from zm.sync.receiving import Receiver
from zm.sync.sending import Sender

_MOST_ROUNDS = 4


def identify(link: Link) -> wire.Identity:
    return link.call("/sync/identity", b"", wire.Identity, PROBE_SECONDS)


@dataclass
class Exchange:
    _link: Link
    _replica: Replica
    _sender: Sender
    _receiver: Receiver
    _downloader: Downloader
    _report: Callable[[str, int], None]  # A step's name, and how many items it has done.
    is_server_wiping: bool = False  # By its last answer.

    def run(self, uploads_turns: Callable[[], bool]) -> None:
        """Raises Trouble. It can be cut short anywhere."""
        try:
            identity = identify(self._link)
            if self._receiver.count_lost_by(identity):
                raise AnotherServer(self._link.url)
            self._receiver.adopt(identity)
            refusal = self._push()
            # What comes back can show that the server has lost something, which is then sent again.
            for _ in range(_MOST_ROUNDS):
                if not (self._pull() or self._confirm() or (not refusal and self._sender.has_changes())):
                    break
                refusal = self._push()
            if refusal:
                raise refusal
            while self._sender.send_turn_erasures(uploads_turns()):
                self.is_server_wiping = identify(self._link).is_wiping
            self._repeat("Sending turns", lambda: uploads_turns() and self._sender.send_turns())
            self._repeat("Receiving turns", self._downloader.take_page)
        except AccountRemoved:
            self._receiver.lose_account()
            raise

    def _push(self) -> ReadOnly | None:
        try:
            self._repeat("Sending memories", self._sender.send_changes)
        except ReadOnly as refusal:  # It may still read.
            return refusal
        return None

    def _confirm(self) -> bool:
        """Asks about the memories that the feed has not mentioned. Returns what `_pull` does."""
        memory_ids = self._replica.to_confirm()
        for start in range(0, len(memory_ids), wire.BATCH_ITEMS):
            asked = memory_ids[start : start + wire.BATCH_ITEMS]
            if self._pull(asked):
                return True
            self._replica.note_asked(asked)
        return False

    def _pull(self, unconfirmed: Sequence[str] = ()) -> bool:
        """Returns whether the server turned out to have lost something."""
        received = 0
        while account := self._replica.account():
            asked, unconfirmed = wire.Pull(cursor=account.cursor, unconfirmed=list(unconfirmed)), ()
            page = self._link.call("/sync/pull", asked.model_dump_json().encode(), wire.Pulled)
            if (page.server_id, page.user) != (account.server_id, account.user):
                raise Trouble("server-error", self._link.url, "answers from two different databases")
            if page.lost_history:
                self._replica.offer_all_again()
                return True
            self._receiver.take(page, account)
            self.is_server_wiping = page.is_wiping
            received += len(page.entries)
            self._report("Receiving memories", received)
            if not page.more:
                break
        return False

    def _repeat(self, step: str, send: Callable[[], int]) -> None:
        done = 0
        while sent := send():
            done += sent
            self._report(step, done)
