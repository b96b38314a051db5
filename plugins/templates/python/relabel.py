"""Labels each group with its team, which is the start of its name."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.relabel import Change_Set, Edit
from wit_world.imports.data import Label, Owner_Group, Snapshot

settings = {"separator": "-"}


class Setup(exports.Setup):
    def configure(self, settings_json: str) -> None:
        for key, value in json.loads(settings_json).items():
            if key not in settings:
                raise Err(f"{key}: unknown key, expected one of {list(settings)}")
            if type(value) is not type(settings[key]):
                raise Err(f"{key}: expected a value such as {settings[key]!r}")
            settings[key] = value


class Relabel(exports.Relabel):
    def edits(self, snapshot: Snapshot) -> list[Edit]:
        edits = []
        for index, group in enumerate(snapshot.groups()):
            team, found, _ = group.name.partition(settings["separator"])
            if found:
                edits.append(Edit([Owner_Group(index)], Change_Set(Label("team", team))))
        return edits
