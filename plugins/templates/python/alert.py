"""Alerts when a group is too far behind on a topic."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.alert import Condition
from wit_world.imports.data import Label, Snapshot, Target_Subscription

settings = {"max-offsets": 100}


class Setup(exports.Setup):
    def configure(self, settings_json: str) -> None:
        for key, value in json.loads(settings_json).items():
            if key not in settings:
                raise Err(f"{key}: unknown key, expected one of {list(settings)}")
            if type(value) is not type(settings[key]):
                raise Err(f"{key}: expected a value such as {settings[key]!r}")
            settings[key] = value


class Alert(exports.Alert):
    def conditions(self, snapshot: Snapshot) -> list[Condition]:
        groups = snapshot.groups()
        conditions = []
        for index, subscription in enumerate(snapshot.subscriptions()):
            offsets = subscription.backlog.offsets
            if offsets is not None and offsets > settings["max-offsets"]:
                name = groups[subscription.group].name
                condition = Condition(
                    name="TooFarBehind",
                    target=Target_Subscription(index),
                    labels=[],
                    annotations=[Label("summary", f"{name} is {offsets} offsets behind")],
                    for_seconds=0,
                )
                conditions.append(condition)
        return conditions
