name: spark
lang: python
kinds: [source]
