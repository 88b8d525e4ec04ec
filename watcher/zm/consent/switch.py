"""What `zm capture on` and `off` do to ingest.json."""

from collections.abc import Callable, Sequence
from typing import Any

from zm.base.errors import Conflict
from zm.consent.decisions import Consent
from zm.consent.policy import CAPTURING_REASONS, EVERY_PROJECT, LISTS, policy_of
from zm.projects.places import Place

Content = dict[str, Any]

_OUR_LISTS = ("excluded", "switchedOff")


def turn_on(consent: Consent, place: Place) -> None:
    consent.refuse_if_ignored(place)
    _take_path(consent, place)
    is_own_path = consent.reach(place).is_named_by
    consent.release_vanished_checkouts(place)
    reach = consent.reach(place)

    def change(content: Content) -> None:
        _remove(content, ("denylist", *_OUR_LISTS), is_own_path)
        _remove(content, ["switchedOff"], lambda glob: glob == EVERY_PROJECT)
        if refusals := policy_of(content).refusals(reach):
            raise Conflict(
                f"Capture stays off: ingest.json refuses {refusals[0]!r}, which covers this folder or another checkout "
                "of its project. Remove that entry first."
            )
        if "denylist" not in content and policy_of(content).reason(reach, allow_marker=False) != "allowlisted":
            content.setdefault("allowlist", []).append(place.main_root)

    consent.edit(change)


def turn_off(consent: Consent, place: Place) -> None:
    _take_path(consent, place)
    reach = consent.reach(place)

    def change(content: Content) -> None:
        _remove(content, ["allowlist"], reach.is_named_by)
        if consent.reason_under(policy_of(content), place) in CAPTURING_REASONS:
            content.setdefault("denylist" if "denylist" in content else "excluded", []).append(place.main_root)
        elif not any(map(reach.is_named_by, policy_of(content).refusals(reach))):
            content.setdefault("switchedOff", []).append(place.main_root)

    consent.edit(change)


def _take_path(consent: Consent, place: Place) -> None:
    """What the file said of a project that stood here earlier follows that project to where it is now."""

    def change(content: Content) -> None:
        moved_to = consent.claim(place)
        for name in LISTS if moved_to is not None else ():
            if place.main_root in content.get(name, ()):
                content[name] = [glob for glob in content[name] if glob != place.main_root] + (moved_to or [])

    consent.edit(change)


def turn_on_everywhere(consent: Consent) -> None:
    def change(content: Content) -> None:
        content["denylist"] = _take_denials(content)
        _remove(content, ["switchedOff"], lambda glob: glob == EVERY_PROJECT)

    consent.edit(change)


def turn_off_everywhere(consent: Consent) -> None:
    def change(content: Content) -> None:
        if denials := _take_denials(content):
            content["excluded"] = denials
        content["switchedOff"] = list(dict.fromkeys([*content.get("switchedOff", ()), EVERY_PROJECT]))

    consent.edit(change)


def _take_denials(content: Content) -> list[str]:
    """Remove the allowlist and the denials, and return the denials, which must outlive the change."""
    content.pop("allowlist", None)
    return list(dict.fromkeys(content.pop("denylist", []) + content.pop("excluded", [])))


def _remove(content: Content, lists: Sequence[str], is_meant: Callable[[str], bool]) -> None:
    for name in lists:
        if name in content:
            content[name] = [glob for glob in content[name] if not is_meant(glob)]
            if name in _OUR_LISTS and not content[name]:
                del content[name]
