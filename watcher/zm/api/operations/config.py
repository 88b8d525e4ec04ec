"""Reads and changes settings. This works while the store does not open."""

from contextlib import suppress

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.results import Json
from zm.base.errors import ZmError
from zm.base.settings_file import change_setting, describe_settings


class Configure(BaseModel):
    name: str | None = None
    change: bool = False
    value: str | None = None  # Without one, a change goes back to the default.


@operation(in_project=False)
def configure(context: Context, request: Configure) -> Json:
    file = context.paths.config_file
    if request.change and request.name is not None:
        change_setting(file, request.name, request.value)
        with suppress(ZmError):
            context.core.syncer.wake()
    loaded = context.loaded
    return {"file": str(file), "settings": describe_settings(loaded.settings, request.name), "fault": loaded.file_fault}
