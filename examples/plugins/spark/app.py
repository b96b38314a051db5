"""Shows each Spark Structured Streaming query that reads Kafka as the group spark.FOLDER, from its checkpoint folder.

Spark writes offsets/N, the end offsets of batch N, before it runs the batch, and commits/N after. The query has
therefore processed everything before the offsets of its newest commit.
"""

import json
from collections import defaultdict

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.source import ExternalGroup, PartitionOffset, TopicOffsets
from wit_world.imports import inputs

# A checkpoint's files, by their folder and then by their path in it, such as "3" or "0/0".
Checkpoint = dict[str, dict[str, bytes]]


def read_checkpoints() -> dict[str, Checkpoint]:
    """Returns the files of all inputs, by the path of their checkpoint folder."""
    checkpoints: dict[str, Checkpoint] = defaultdict(lambda: defaultdict(dict))
    for granted in inputs.granted():
        for entry in inputs.read(granted.name):
            match entry.key.decode(errors="replace").split("/"):
                case [*root, "sources", source, "0"]:
                    checkpoints["/".join(root)]["sources"][source] = entry.value
                case [*root, "commits" | "offsets" as folder, batch] if batch.isdigit():
                    checkpoints["/".join(root)][folder][batch] = entry.value
    return checkpoints


def processed_lines(checkpoint: Checkpoint) -> list[str]:
    """Returns a line for each of the query's sources, which says how far the source has been processed."""
    if checkpoint["commits"]:
        batch = max(checkpoint["commits"], key=int)
        if batch not in checkpoint["offsets"]:
            raise ValueError(f"the inputs lack offsets/{batch}")
        # The first two lines are a version and the batch's settings.
        return checkpoint["offsets"][batch].decode().splitlines()[2:]
    if not checkpoint["sources"]:
        raise ValueError("no batch is committed yet, and the inputs lack the starting offsets in sources/*/0")
    return [line for content in checkpoint["sources"].values() for line in content.decode().splitlines()[1:]]


def kafka_offsets(lines: list[str]) -> list[TopicOffsets]:
    lowest: dict[str, dict[int, int]] = defaultdict(dict)
    for line in lines:
        # A source of another kind has a number here, or JSON of another shape. A line may start with the source's id.
        for topic, offsets in json.loads(line[line.index("{") :]).items() if "{" in line else []:
            if isinstance(offsets, dict) and all(key.isdigit() for key in offsets):
                for key, offset in offsets.items():
                    # Two sources of one query can read the same topic.
                    lowest[topic][int(key)] = min(int(offset), lowest[topic].get(int(key), int(offset)))
    return [TopicOffsets(topic, [PartitionOffset(*pair) for pair in lowest[topic].items()]) for topic in lowest]


class Setup(exports.Setup):
    def configure(self, settings_json: str) -> None:
        if json.loads(settings_json):
            raise Err("the plugin has no settings")


class Source(exports.Source):
    def groups(self) -> list[ExternalGroup]:
        groups = []
        for root, checkpoint in read_checkpoints().items():
            try:
                topics = kafka_offsets(processed_lines(checkpoint))
            except (TypeError, ValueError) as error:
                raise Err(f"{root} is not a checkpoint that can be read: {error}") from error
            if topics:
                groups.append(ExternalGroup(f"spark.{root.rpartition('/')[2]}", topics, starts_at_earliest=False))
        return groups
