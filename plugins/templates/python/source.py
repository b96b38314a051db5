"""Shows a consumer that keeps its offsets in JSON, as {"TOPIC": {"PARTITION": NEXT_OFFSET}}, as a group."""

import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.source import ExternalGroup, PartitionOffset, TopicOffsets
from wit_world.imports import inputs

settings = {"group": "nightly-export"}


class Setup(exports.Setup):
    def configure(self, settings_json: str) -> None:
        for key, value in json.loads(settings_json).items():
            if key not in settings:
                raise Err(f"{key}: unknown key, expected one of {list(settings)}")
            if type(value) is not type(settings[key]):
                raise Err(f"{key}: expected a value such as {settings[key]!r}")
            settings[key] = value


class Source(exports.Source):
    def groups(self) -> list[ExternalGroup]:
        topics = []
        # The operator grants this input with --plugin.input=PLUGIN=offsets=SOURCE.
        for entry in inputs.read("offsets"):
            try:
                for topic, by_partition in json.loads(entry.value.decode().removeprefix("\ufeff")).items():
                    offsets = [PartitionOffset(int(number), int(offset)) for number, offset in by_partition.items()]
                    topics.append(TopicOffsets(topic, offsets))
            except (AttributeError, TypeError, ValueError) as error:
                raise Err(f"the input is not UTF-8 JSON with offsets by topic and partition: {error}") from error
        return [ExternalGroup(settings["group"], topics, starts_at_earliest=False)]
