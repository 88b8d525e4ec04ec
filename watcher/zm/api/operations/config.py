"""The daemon's side of `zm config`."""

from contextlib import suppress

from zm.api.calls import Call
from zm.api.results import Json
from zm.base.errors import ZmError
from zm.base.settings_file import change_setting, describe_settings


def config(call: Call) -> Json:
    file, name = call.context.paths.config_file, call.given["name"]
    if call.given["change"]:
        change_setting(file, name, call.given["value"])
        with suppress(ZmError):  # Settings can be changed while the store is unusable.
            call.core.syncer.wake()
    loaded = call.context.settings(call.variables)
    return {"file": str(file), "settings": describe_settings(loaded.settings, name), "fault": loaded.file_fault}
