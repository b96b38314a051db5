# Monitors two clusters from one process. To check this file, run:
#   lagline check --offline --config examples/lagline.yaml
log.format: json
collect:
  interval: 15s
group.exclude: ^console-consumer-
alerts.alertmanager: http://alertmanager:9093

plugins:
  - relabel: demo/relabel.yaml
  - alert
  - filter:
      idle-for: 24h

clusters:
  - name: staging
    kafka.server: [kafka-1.staging:9092, kafka-2.staging:9092]
  - name: production
    kafka:
      server: kafka.production:9098
      labels: {region: eu-west-1}
    tls.enabled: true
    sasl:
      enabled: true
      mechanism: awsiam
      aws-region: eu-west-1
