"""Who sent a request, as the gate has found."""

from typing import NamedTuple

from starlette.requests import HTTPConnection

from zm.store.team.access import Member
from zm.store.team.identity.grants import Grant


class Visitor(NamedTuple):
    member: Member
    grant: Grant


def visitor_of(request: HTTPConnection) -> Visitor:
    visitor: Visitor = request.scope["zm.visitor"]
    return visitor
