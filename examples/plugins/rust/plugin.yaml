name: hot-partitions
lang: rust
