"""Turns consented entries into redacted, bounded rows."""

from zm.base.ids import MEMORY_ID
from zm.base.redaction import has_private_block, redact
from zm.base.text import clip, storable
from zm.capture.commits import commit_lines
from zm.capture.entries import Action, ActionKind, Entry, Message, Result
from zm.capture.error_signature import signature_in, telling_ends
from zm.memory.fence import without_briefings
from zm.projects.checkout_paths import within_checkout
from zm.projects.places import Place
from zm.store.records import Batch, ToolCall, ToolCallResult, Turn, Work

MAX_TURN_CHARACTERS = 1_000_000
_SUBJECT_CHARACTERS = {ActionKind.EDIT: 8000, ActionKind.TODO_LIST: 4000}
_DEFAULT_SUBJECT_CHARACTERS = 500
_EXCERPT_CHARACTERS = 600


class BatchBuilder:
    def __init__(self, batch: Batch, client: str) -> None:
        self._batch = batch
        self._client = client
        self._calls: dict[str, ToolCall] = {}
        self._work: dict[tuple[str, str], Work] = {}

    def add(self, entry: Entry, place: Place, project_id: str, position: int, at: float) -> None:
        key, session_id = self.row_key(entry.key), entry.origin.session_id
        if not isinstance(entry, Result) and entry.former_key:
            self._batch.former_keys[key] = self.row_key(entry.former_key)
        if isinstance(entry, Message):
            if text := _text(entry):
                self._batch.turns.append(
                    Turn(key, self._client, session_id, project_id, position, at, entry.role, text)
                )
                self._note_work(entry, project_id, at)
        elif isinstance(entry, Action):
            if key in self._calls:  # Logged once when it is made, and again when it ends.
                return
            call = ToolCall(key, self._client, session_id, project_id, position, at, entry.kind, _subject(entry, place))
            if entry.kind == ActionKind.COMMAND and place.folder != place.root:
                call.folder = redact(place.folder.removeprefix(place.root + "/"))
            self._calls[key] = call
            self._batch.facts.append(call)
            self._note_work(entry, project_id, at)
        else:
            result = _result(key, entry)
            if call_in_batch := self._calls.get(key):
                call_in_batch.failed, call_in_batch.exit_code = result.failed, result.exit_code
                call_in_batch.detail, call_in_batch.signature = result.detail, result.signature
            else:
                self._batch.results.append(result)

    def bar(self, entry: Entry) -> None:
        self._batch.barred_keys.append(self.row_key(entry.key))

    def row_key(self, entry_key: str) -> str:
        return f"{self._client}:{entry_key}"

    def _note_work(self, entry: Entry, project_id: str, at: float) -> None:
        work = self._work.get((entry.origin.session_id, project_id))
        if work is None:
            work = Work(self._client, entry.origin.session_id, project_id, None, at)
            self._work[work.session_id, project_id] = work
            self._batch.work.append(work)
        work.last_at = max(work.last_at, at)
        if entry.origin.branch and entry.origin.branch != work.branch:
            work.branch = clip(redact(storable(entry.origin.branch)), 200)


def is_summary(entry: Entry) -> bool:
    return isinstance(entry, Message) and entry.role == "summary"


def hides_something(entry: Entry) -> bool:
    """Whether it has a private block, which a summary would repeat without the tags."""
    return isinstance(entry, Message) and has_private_block(entry.text)


def cleaned(entry: Entry) -> Entry:
    """Returns the entry redacted, and with no more than its row is made from."""
    if isinstance(entry, Message):
        return entry._replace(text=_text(entry))
    if isinstance(entry, Action):
        return entry._replace(subject=_subject(entry, None))
    return entry._replace(output=_kept_output(entry))


def _text(message: Message) -> str:
    return clip(redact(without_briefings(storable(message.text))).strip(), MAX_TURN_CHARACTERS)


def _subject(action: Action, place: Place | None) -> str:
    subject = action.subject
    if action.kind == ActionKind.EDIT and place:
        subject = "\n".join(within_checkout(path, place) for path in subject.splitlines())
    # Redact first: a secret that has been cut is no longer recognised.
    return clip(redact(storable(subject)), _SUBJECT_CHARACTERS.get(action.kind, _DEFAULT_SUBJECT_CHARACTERS))


def _kept_output(result: Result) -> str:
    if result.kind == ActionKind.RECALL:
        return " ".join(list(dict.fromkeys(MEMORY_ID.findall(result.output)))[:200])
    if result.kind == ActionKind.TODO_ADDED or (result.kind == ActionKind.COMMAND and result.failed):
        return telling_ends(storable(result.output))
    reports = commit_lines(result.output) if result.kind == ActionKind.COMMAND else []
    return redact(storable("\n".join(reports))) if reports else ""


def without_output(result: Result) -> Result:
    """Returns the result with only what its row keeps of the output."""
    return result._replace(output="", kept=_excerpt_and_signature(result))


def _result(key: str, result: Result) -> ToolCallResult:
    kept = result.kept or _excerpt_and_signature(result)
    return ToolCallResult(key, result.origin.session_id, result.failed, result.exit_code, *kept)


def _excerpt_and_signature(result: Result) -> tuple[str, str | None]:
    output = _kept_output(result)
    # Not without an exit status: then it was refused or interrupted, and never failed.
    has_failed = result.kind == ActionKind.COMMAND and result.failed and result.exit_code
    detail, half = output.strip(), _EXCERPT_CHARACTERS // 2
    if len(detail) > _EXCERPT_CHARACTERS and result.kind != ActionKind.RECALL:
        detail = f"{detail[:half]}\n…\n{detail[-half:]}"
    return detail, signature_in(output) if has_failed else None
