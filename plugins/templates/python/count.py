"""Counts the snapshots in which each group was too far behind."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.count import Counter, Increment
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


class Count(exports.Count):
    def counters(self, snapshot: Snapshot) -> list[Counter]:
        limit = settings["max-offsets"]
        # Adding 0 keeps the series.
        increments = [
            Increment([Label("group", group.name)], 1.0 if (group.backlog.offsets or 0) > limit else 0.0)
            for group in snapshot.groups()
        ]
        return [Counter("snapshots_behind_total", "Snapshots in which the group was too far behind.", increments)]
