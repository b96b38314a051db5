global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: lagline
    static_configs:
      - targets: ["lagline:9308"]
