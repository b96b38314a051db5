global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: lagline
    # With this parameter, lagline ends each cycle just before a scrape.
    params: {primary: ["true"]}
    static_configs:
      - targets: ["lagline:9308"]
