"""One whole exchange with the server: who am I, here is what changed, what is new."""

from collections.abc import Callable
from dataclasses import dataclass

from zm.remote import wire
from zm.remote.health import AccountRemoved, ReadOnly, Trouble
from zm.remote.link import PROBE_SECONDS, Link
from zm.remote.receiving import Receiver
from zm.remote.sending import Sender
from zm.store.replication import Account, Replica


def identify(link: Link) -> wire.Identity:
    return link.call("/sync/identity", b"", wire.Identity, PROBE_SECONDS)


@dataclass
class Exchange:
    _link: Link
    _replica: Replica
    _sender: Sender
    _receiver: Receiver
    _report: Callable[[str, int], None]  # A step's name, and how many items it has done.

    def run(self, uploads_turns: Callable[[], bool]) -> None:
        """Raises Trouble. It can be cut short anywhere."""
        try:
            account = self._receiver.adopt(identify(self._link))
            refusal = self._push()
            if self._pull():
                refusal = self._push()
                self._pull()
            if refusal:
                raise refusal
            while self._sender.send_turn_erasures():
                pass
            self._repeat("Sending turns", lambda: uploads_turns() and self._sender.send_turns(self._now(account)))
        except AccountRemoved:
            self._receiver.lose_account()
            raise

    def _push(self) -> ReadOnly | None:
        try:
            self._repeat("Sending memories", self._sender.send_changes)
        except ReadOnly as refusal:  # It may still read.
            return refusal
        return None

    def _pull(self) -> bool:
        """Returns whether the server turned out to have lost something."""
        received = 0
        while account := self._replica.account():
            page = self._link.call(
                "/sync/pull", wire.Pull(cursor=account.cursor).model_dump_json().encode(), wire.Pulled
            )
            if (page.server_id, page.user) != (account.server_id, account.user):
                raise Trouble("server-error", self._link.url, "answers from two different databases")
            if page.lost_history:
                self._replica.offer_all_again()
                return True
            self._receiver.take(page, account)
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

    def _now(self, account: Account) -> Account:
        return self._replica.account() or account
