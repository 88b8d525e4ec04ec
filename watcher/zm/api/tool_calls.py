"""Tools and their results as MCP carries them, alike from the daemon and from the team server."""

import logging

import orjson

from zm.api.catalog import TOOLS
from zm.api.listing import Listed
from zm.api.operation import Effect
from zm.api.results import Json
from zm.base.errors import ZmError
from zm.memory.fence import json_without_marks, without_marks

log = logging.getLogger(__name__)


def tool_json(tool: Listed) -> Json:
    annotations = {
        "readOnlyHint": tool.effect == Effect.READS,
        "destructiveHint": tool.effect in (Effect.OVERWRITES, Effect.PUBLISHES),
        "openWorldHint": tool.effect == Effect.PUBLISHES,
    }
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "annotations": annotations,
    }


def succeeded(name: str, result: Json) -> Json:
    if not TOOLS[name].reads_workspace:  # An edit must quote the workspace's file exactly.
        result = json_without_marks(result)
    return {"content": [_as_text(result)], "structuredContent": result, "isError": False}


def failed(error: Exception, log_hint: str) -> Json:
    """A failure is a result too, so that the model reads it and can try again."""
    if not isinstance(error, ZmError):
        log.error("A tool failed", exc_info=error)
        error = ZmError(f"zero-memory hit a fault of its own. {log_hint}")
    failure = {"error": {"code": error.code, "message": without_marks(str(error))}}
    return {"content": [_as_text(failure)], "isError": True}


def _as_text(value: Json) -> Json:
    return {"type": "text", "text": orjson.dumps(value).decode()}
