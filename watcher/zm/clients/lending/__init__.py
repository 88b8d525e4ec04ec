"""The providers that can answer `zm learn`: a client of the user's as a text function, or a server."""

from collections.abc import Mapping
from pathlib import Path

from zm.base.errors import InvalidInput
from zm.base.paths import Paths
from zm.base.text import clip
from zm.clients.lending.claude import Claude
from zm.clients.lending.codex import Codex
from zm.clients.lending.endpoint import Endpoint
from zm.clients.lending.gemini import Gemini
from zm.clients.lending.program import Program

PROGRAMS: dict[str, type[Program]] = {each.name: each for each in (Claude, Codex, Gemini)}


def provider_for(paths: Paths, name: str, model: str | None, environment: Mapping[str, str]) -> Program | Endpoint:
    """It keeps only those of the environment's variables that it needs, as its `variables`."""
    if name.startswith(("http://", "https://")):
        return Endpoint(name, model, environment)
    if name not in PROGRAMS:
        raise InvalidInput(
            f"{clip(name, 60)!r} is not a provider. Use {', '.join(PROGRAMS)}, or the URL of an OpenAI-compatible "
            "server, such as http://localhost:11434/v1."
        )
    return PROGRAMS[name](model, environment, paths.home, Path(paths.state, "asking"))
