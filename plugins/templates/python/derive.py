"""Counts the groups that are too far behind."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.derive import Gauge, Point
from wit_world.imports.data import Label, Snapshot

settings = {"max-offsets": 100}


class Setup(exports.Setup):
    def configure(self, settings_json: str) -> None:
        for key, value in json.loads(settings_json).items():
            if key not in settings:
                raise Err(f"{key}: unknown key, expected one of {list(settings)}")
            if type(value) is not type(settings[key]):
                raise Err(f"{key}: expected a value such as {settings[key]!r}")
            settings[key] = value


class Derive(exports.Derive):
    def gauges(self, snapshot: Snapshot) -> list[Gauge]:
        limit = settings["max-offsets"]
        behind = sum((group.backlog.offsets or 0) > limit for group in snapshot.groups())
        point = Point([Label("over", str(limit))], float(behind))
        return [Gauge("groups_behind", "Groups that are known to be too far behind.", [point])]
