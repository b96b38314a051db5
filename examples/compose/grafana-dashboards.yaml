apiVersion: 1
providers:
  - name: lagline
    type: file
    options: {path: /etc/grafana/dashboards}
