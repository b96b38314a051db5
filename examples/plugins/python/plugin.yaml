name: hot-partitions
lang: python
world: hot-partitions
