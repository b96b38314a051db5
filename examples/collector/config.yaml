# Receives lagline's OTLP data and forwards it to a back end, by default a Prometheus with --web.enable-otlp-receiver.
# Lag events are logs, which Prometheus does not accept. To keep them, set BACKEND_URL to a back end that does.
#   otelcol --config examples/collector/config.yaml
#   lagline --otlp.endpoint=http://localhost:4317
receivers:
  otlp:
    protocols:
      # In a container, set LISTEN_HOST=0.0.0.0.
      grpc:
        endpoint: ${env:LISTEN_HOST:-localhost}:4317
      http:
        endpoint: ${env:LISTEN_HOST:-localhost}:4318

# There is no batch processor, because lagline already sends thousands of points in a request.
processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 400
    spike_limit_mib: 100

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:9090/api/v1/otlp}
    # lagline queues nothing, so this queue holds the data while the back end restarts.
    sending_queue:
      queue_size: 200
      # One sender keeps the order. Prometheus rejects a sample that is older than the last one of its series.
      num_consumers: 1
    retry_on_failure:
      max_elapsed_time: 5m

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
