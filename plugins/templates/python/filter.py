"""Hides the groups that have too few members."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.filter import Cut, Cut_Drop
from wit_world.imports.data import Snapshot, Target_Group

settings = {"min-members": 1}


class Setup(exports.Setup):
    def configure(self, settings_json: str) -> None:
        for key, value in json.loads(settings_json).items():
            if key not in settings:
                raise Err(f"{key}: unknown key, expected one of {list(settings)}")
            if type(value) is not type(settings[key]):
                raise Err(f"{key}: expected a value such as {settings[key]!r}")
            settings[key] = value


class Filter(exports.Filter):
    def cuts(self, snapshot: Snapshot) -> list[Cut]:
        return [
            Cut_Drop(Target_Group(index))
            for index, group in enumerate(snapshot.groups())
            # The member count is None when lagline could not read it. Such a group stays.
            if group.members is not None and group.members < settings["min-members"]
        ]
