"""Sends the backlog to the user's model: in the background after sessions end, or at once for `zm learn run`."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from zm.base import clock
from zm.base.errors import Forbidden, ZmError
from zm.base.settings import Settings
from zm.base.times import local_date
from zm.base.worker import Worker
from zm.consent.decisions import Consent
from zm.learning.asking.backlog import QUIET_SECONDS, Backlog
from zm.learning.asking.consent import Grant, LearningConsent
from zm.learning.asking.provider import Provider, ProviderFailed, Tick
from zm.learning.lessons.answers import CuesAnswer, LessonsAnswer, Malformed, schema_of
from zm.learning.lessons.requests import Request, Requests
from zm.learning.lessons.taking import AnswerTaker, Tally
from zm.store.local.lessons import Lessons

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]

REQUEST_CHARACTERS = 40_000
_GRACE_SECONDS = 20
_FIRST_RETRY_SECONDS = 300
_LAST_RETRY_SECONDS = 3 * 3600
_MOST_MALFORMED = 3  # In a row. After that the model is taken to be unfit, and the budget is spared.


class BudgetSpent(ZmError):
    pass


class Asker(Worker):
    first_rest = 60

    def __init__(
        self,
        stored: Lessons,
        grants: LearningConsent,
        consent: Consent,
        backlog: Backlog,
        taker: AnswerTaker,
        provider_for: Callable[[str, str | None, Mapping[str, str]], Provider],
        settings: Callable[[], Settings],
        prepare: Callable[[], None],
        on_learned: Callable[[], None],
    ) -> None:
        """`prepare` waits for the latest turns and for the embedding model."""
        super().__init__()
        self.grants, self.backlog, self.taker, self.provider_for = grants, backlog, taker, provider_for
        self._stored = stored
        self._consent = consent
        self._settings = settings
        self._prepare = prepare
        self._on_learned = on_learned
        self._turn = threading.Lock()
        self._malformed_on: dict[str, str] = {}  # By the name of a request, the day on which it got such an answer.

    def requests(self, settings: Settings, provider: Provider | None) -> Requests:
        usual = provider.request_characters if provider else REQUEST_CHARACTERS
        return Requests(self._stored, settings.learn_request_chars or usual)

    def provider(self, grant: Grant) -> Provider:
        return self.provider_for(grant.provider, grant.model, self.grants.variables(grant))

    def begin(self, *, has_backlog: bool) -> None:
        """Leaves the user time to read what will be sent, and to change their mind."""
        with self.grants.editing() as state:
            state.retry_at = clock.now() + _GRACE_SECONDS if has_backlog else 0
        self.wake()

    def step(self) -> float | None:
        state = self.grants.state()
        if state.grant is None:
            return None
        if 0 < (wait := state.retry_at - clock.now()) <= _LAST_RETRY_SECONDS:
            return wait
        try:
            if not self._consent.is_paused():
                self._run_in_background(state.grant)
        except (BudgetSpent, Forbidden):
            pass
        except Exception as error:
            if not isinstance(error, ZmError):
                log.exception("Learning with a model failed")
            with suppress(OSError):
                return self._note_failure(str(error) if isinstance(error, ZmError) else "A fault; see `zm logs`.")
        return QUIET_SECONDS

    def run(
        self, grant: Grant, provider: Provider, settings: Settings, ids: Sequence[str], tally: Tally, report: Progress
    ) -> None:
        """Raises ZmError when it has to stop. What was answered until then is kept, and counted in the tally."""
        maker = self.requests(settings, provider)
        with self.turn(partial(report, 0, 0)):
            try:
                self._send(grant, provider, settings, self.backlog.requests(maker, ids, provider), tally, report)
            except ProviderFailed as error:
                self._note_failure(str(error))
                raise

    @contextmanager
    def turn(self, tick: Tick) -> Iterator[None]:
        """Only one run at a time reads the backlog, so that nothing is sent twice."""
        while not self._turn.acquire(timeout=1):
            tick()
        try:
            yield
        finally:
            self._turn.release()
            self._on_learned()

    def _run_in_background(self, grant: Grant) -> None:
        self._prepare()
        provider, settings, today = self.provider(grant), self._settings(), local_date(clock.now())
        with self.turn(lambda: None):
            maker, projects = self.requests(settings, provider), self.backlog.all_projects()
            requests = self.backlog.requests(maker, projects, provider, only_ended=True)
            requests = [each for each in requests if self._malformed_on.get(each.name) != today]
            self._send(grant, provider, settings, requests, Tally(), self._check_pause)

    def _check_pause(self, _done: int, _total: int) -> None:
        if self._consent.is_paused():
            raise Forbidden("zero-memory is paused.")

    def _send(
        self,
        grant: Grant,
        provider: Provider,
        settings: Settings,
        requests: Sequence[Request],
        tally: Tally,
        report: Progress,
    ) -> None:
        def tick(done: int) -> None:
            if self.is_stopping or self.grants.state().grant != grant:
                raise Forbidden("Learning was stopped. `zm learn status` says where it stands.")
            report(done, len(requests))

        maker, malformed = self.requests(settings, provider), 0
        for done, request in enumerate(requests):
            tick(done)
            if not self.backlog.is_still_allowed(request):
                continue
            text, form = maker.text_of(request), LessonsAnswer if request.turns else CuesAnswer
            self._spend(len(text), settings.learn_daily_chars)
            try:
                self.taker.take(request, provider.ask(text, schema_of(form), partial(tick, done)), tally)
            except Malformed as error:
                self._malformed_on[request.name] = local_date(clock.now())
                tally.refused, malformed = tally.refused + 1, malformed + 1
                tally.errors.append(f"An answer was refused, and its request stays pending: {error}")
                if malformed == min(_MOST_MALFORMED, len(requests)):
                    raise ProviderFailed(f"The model's answers are malformed: {error} Try a stronger one.") from None
                continue
            malformed = 0
            self._on_learned()
            with self.grants.editing() as state:
                state.last_answer_at, state.failure, state.failures, state.retry_at = clock.now(), None, 0, 0

    def _spend(self, characters: int, budget: int) -> None:
        """A request counts before it is sent, since one that fails may still have been paid for."""
        with self.grants.editing() as state:
            if state.sent + characters > budget:
                raise BudgetSpent(
                    f"The next request, of {characters:,} characters, would pass today's budget of {budget:,}. "
                    "The rest waits for tomorrow, or for `zm config set learnDailyChars N`."
                )
            state.sent += characters

    def _note_failure(self, failure: str) -> float:
        """Returns the seconds until the next try."""
        with self.grants.editing() as state:
            wait = float(min(_FIRST_RETRY_SECONDS * 2**state.failures, _LAST_RETRY_SECONDS))
            state.failure, state.failures, state.retry_at = failure, state.failures + 1, clock.now() + wait
        return wait
