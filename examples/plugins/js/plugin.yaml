name: hot-partitions
lang: js
world: hot-partitions
