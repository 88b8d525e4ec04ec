"""Turns the daemon's facts into HTML. Every value is escaped, and the one script and style are named by their hash."""

import base64
import hashlib
import secrets
import time
from datetime import datetime
from functools import partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader
from markupsafe import Markup, escape

from zm import __version__
from zm.base.text import counted, printable
from zm.base.times import from_iso
from zm.memory.kinds import KINDS, LOOP_KINDS, SCOPES
from zm.viewer.chart import activity_chart
from zm.viewer.markdown import rendered
from zm_shims.offline import describe_age

PAGES = ("overview", "memories", "memory", "sessions", "session", "review")

_OUTCOME_PARAMETERS = ("done", "focus")


class Pages:
    def __init__(self, token: str) -> None:
        self._token = token
        style, script = (files("zm.viewer").joinpath(name).read_text("utf-8") for name in ("style.css", "keys.js"))
        self.policy = (
            f"default-src 'none'; style-src {_hash_of(style)}; script-src {_hash_of(script)}; img-src data:; "
            "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
        self._templates = Environment(
            loader=PackageLoader("zm.viewer"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        self._templates.filters.update(
            counted=counted, text=printable, ago=_ago, clock=_clock, day=_day, number="{:,}".format, prose=_with_code
        )
        self._templates.globals.update(
            markdown=rendered,
            token=token,
            style=Markup(style),
            script=Markup(script),
            version=__version__,
            activity_chart=activity_chart,
            KINDS=KINDS,
            LOOP_KINDS=LOOP_KINDS,
            SCOPES=SCOPES,
        )

    def link(self, page: str, /, **query: object) -> str:
        given = {name: value for name, value in query.items() if value}
        return f"/{'' if page == 'overview' else page}?{urlencode({'token': self._token, **given})}"

    def render(self, page: str, query: dict[str, str], facts: dict[str, Any], shown_as: str = "") -> str:
        focus = query.get("focus", "")
        query = {name: value for name, value in query.items() if name not in _OUTCOME_PARAMETERS}
        template = self._templates.get_template(f"{shown_as or page}.html")
        return template.render(
            facts,
            name=page,
            query=query,
            focus=focus,
            is_narrowed=any(value for name, value in query.items() if name != "project"),
            here=self.link(page, **query),
            link=partial(self.link, project=query.get("project")),
            page_mark=secrets.token_hex(8),
        )


def _hash_of(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _ago(iso_time: str) -> Markup:
    return _time(iso_time, describe_age(time.time() - (from_iso(iso_time) or 0)))


def _clock(iso_time: str) -> Markup:
    return _time(iso_time, f"{datetime.fromtimestamp(from_iso(iso_time) or 0):%H:%M:%S}")


def _day(iso_time: str) -> str:
    day = datetime.fromtimestamp(from_iso(iso_time) or 0)
    return f"{day:%A} {day.day} {day:%B %Y}"


def _time(iso_time: str, shown: str) -> Markup:
    whole = f"{datetime.fromtimestamp(from_iso(iso_time) or 0):%Y-%m-%d %H:%M}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(iso_time, whole, shown)


def _with_code(message: str) -> Markup:
    """Renders one of our own messages, which put commands in backticks."""
    parts = printable(message).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(each) if place % 2 else escape(each) for place, each in enumerate(parts)
    )
