# Run `docker compose up`, then open http://localhost:3000.
# Grafana needs no password here, so the ports are published on loopback only.
name: lagline

x-client: &client
  image: apache/kafka:4.2.0
  init: true
  depends_on:
    kafka: {condition: service_healthy}

services:
  kafka:
    image: apache/kafka:4.2.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_NUM_PARTITIONS: 4
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server=kafka:9092, --list]
      interval: 15s
      timeout: 15s
      retries: 10

  producer:
    <<: *client
    entrypoint: [sh, -c]
    command:
      - while sleep 0.1; do date; done | /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server=kafka:9092 --topic=orders

  # Run `docker compose stop consumer` to see a group that has stopped.
  consumer:
    <<: *client
    entrypoint: [/opt/kafka/bin/kafka-console-consumer.sh]
    command: [--bootstrap-server=kafka:9092, --topic=orders, --group=checkout]
    logging: {driver: none}
    attach: false

  lagline:
    image: lagline:0.1.0
    build: ../..
    # The image is built locally. An image of the same name in a registry would be someone else's.
    pull_policy: never
    command: [--kafka.server=kafka:9092, --metrics.detail=member, --status.window=1m]
    read_only: true
    tmpfs: [/tmp]
    volumes: ["lagline-state:/state"]
    cap_drop: [ALL]
    ports: ["127.0.0.1:9308:9308"]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yaml:/etc/prometheus/rules.yaml:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/lagline.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/lagline.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/lagline.yaml:ro
      - ../grafana:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  lagline-state:
