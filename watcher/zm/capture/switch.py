"""What `zm capture on` and `off` do to ingest.json."""

from collections.abc import Sequence
from typing import Any

from zm.base.errors import Conflict
from zm.capture.consent import Consent
from zm.capture.policy import CAPTURING_REASONS, LISTS, Policy, Roots, names_a_root
from zm.memory.places import Place

Content = dict[str, Any]


def turn_on(consent: Consent, place: Place) -> None:
    consent.refuse_if_ignored(place)
    roots = _take_path(consent, place)

    def change(content: Content) -> None:
        _remove_project(content, ("denylist", "excluded"), roots.own)
        if refusals := _policy(content).refusals(place, roots):
            raise Conflict(f"Capture stays off: ingest.json refuses {refusals[0]!r}. Remove that entry first.")
        if "denylist" not in content and _policy(content).reason(place, roots, allow_marker=False) != "allowlisted":
            content.setdefault("allowlist", []).append(place.main_root)

    consent.edit(change)


def turn_off(consent: Consent, place: Place) -> None:
    roots = _take_path(consent, place)

    def change(content: Content) -> None:
        _remove_project(content, ("allowlist",), roots.own)
        if consent.reason_under(_policy(content), place) in CAPTURING_REASONS:
            content.setdefault("denylist" if "denylist" in content else "excluded", []).append(place.main_root)

    consent.edit(change)


def _take_path(consent: Consent, place: Place) -> Roots:
    """What the file said of a project that stood here earlier follows that project to where it is now."""

    def change(content: Content) -> None:
        moved_to = consent.claim(place)
        for name in LISTS if moved_to is not None else ():
            if place.main_root in content.get(name, ()):
                content[name] = [glob for glob in content[name] if glob != place.main_root] + (moved_to or [])

    consent.edit(change)
    return consent.project_roots(place)


def turn_on_everywhere(consent: Consent) -> None:
    def change(content: Content) -> None:
        content["denylist"] = _take_refusals(content)

    consent.edit(change)


def turn_off_everywhere(consent: Consent) -> None:
    def change(content: Content) -> None:
        if refusals := _take_refusals(content):
            content["excluded"] = refusals

    consent.edit(change)


def _policy(content: Content) -> Policy:
    return Policy(**{name: content[name] for name in LISTS if name in content})


def _take_refusals(content: Content) -> list[str]:
    """Remove every list, and return what must outlive the change."""
    content.pop("allowlist", None)
    return list(dict.fromkeys(content.pop("denylist", []) + content.pop("excluded", [])))


def _remove_project(content: Content, lists: tuple[str, ...], roots: Sequence[str]) -> None:
    for name in lists:
        if name in content:
            content[name] = [glob for glob in content[name] if not names_a_root(glob, roots)]
    if content.get("excluded") == []:
        del content["excluded"]
