"""The daemon's side of `zm config`."""

from zm.base.settings_file import change_setting, describe_settings
from zm.daemon.calls import Call
from zm.tools.results import Json


def config(call: Call) -> Json:
    file, name = call.context.paths.config_file, call.given["name"]
    if call.given["change"]:
        change_setting(file, name, call.given["value"])
    loaded = call.context.settings(call.variables)
    return {"file": str(file), "settings": describe_settings(loaded.settings, name), "fault": loaded.file_fault}
