"""Alerts on a partition that is much further behind than the rest of its subscription, and counts such partitions."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.alert import Condition
from wit_world.exports.derive import Gauge, Point
from wit_world.imports.data import Label, Snapshot, Table, Target_Position

# A partition is hot when its lag is more than `factor` times the mean lag of the other partitions.
settings = {"factor": 3.0, "min-offsets": 1000.0}


def find_hot_positions(snapshot: Snapshot) -> list[tuple[int, int]]:
    """Returns the index and lag of each hot position."""
    # Reading two columns costs far less than `snapshot.positions()`.
    subscriptions = snapshot.integers(Table.POSITIONS, "subscription") or []
    lags = snapshot.integers(Table.POSITIONS, "offsets") or []
    counts = [0] * snapshot.row_count(Table.SUBSCRIPTIONS)
    totals = counts.copy()
    for subscription, lag in zip(subscriptions, lags, strict=True):
        # The lag is -1 if the position is uncommitted or could not be read.
        if lag >= 0:
            counts[subscription] += 1
            totals[subscription] += lag
    factor = settings["factor"]
    min_offsets = settings["min-offsets"]
    return [
        (index, lag)
        for index, (subscription, lag) in enumerate(zip(subscriptions, lags, strict=True))
        if lag >= min_offsets and lag * (counts[subscription] - 1) > factor * (totals[subscription] - lag)
    ]


class Setup(exports.Setup):
    def configure(self, settings_json: str) -> None:
        for key, value in json.loads(settings_json).items():
            if key not in settings or not isinstance(value, int | float) or value < 1:
                raise Err(f"{key}: expected `factor` or `min-offsets`, with a number of 1 or more")
            settings[key] = value


class Alert(exports.Alert):
    def conditions(self, snapshot: Snapshot) -> list[Condition]:
        return [
            Condition(
                name="HotPartition",
                target=Target_Position(index),
                labels=[],
                annotations=[Label("summary", f"{lag} offsets behind, far more than the other partitions")],
                for_seconds=4,
            )
            for index, lag in find_hot_positions(snapshot)
        ]


class Derive(exports.Derive):
    def gauges(self, snapshot: Snapshot) -> list[Gauge]:
        point = Point([], float(len(find_hot_positions(snapshot))))
        return [Gauge("hot_partitions", "Positions far behind the rest of their subscription.", [point])]
