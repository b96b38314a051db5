apiVersion: v2
name: lagline
description: A fast Kafka lag monitor with sandboxed WebAssembly plugins
version: 0.1.0
appVersion: 0.1.0
