# OTLP in; traces to Jaeger, metrics to Prometheus. Needs the contrib distribution (see docker-compose.yml for the tag).
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
      http:
        endpoint: 0.0.0.0:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1024
    spike_limit_mib: 256

  # Every span of a trace must reach the same Collector, and services must not sample at the head.
  tail_sampling:
    # A trace goes on to Jaeger at its first matching span, so a long wait delays nothing that is kept.
    sampling_strategy: span-ingest
    # How long a trace that has not matched yet is held: the bulk deadline of 120 s, plus export delay.
    decision_wait: 135s
    # When full, the oldest trace is dropped. Keep it above traces per second times decision_wait.
    num_traces: 100000
    decision_cache:
      sampled_cache_size: 500000
    policies:
      # The failed attempt is marked, so the trace is kept before the wait for its retry begins.
      - name: retried-or-stopped
        type: string_attribute
        string_attribute: { key: stormbrake.decision, values: [retry, stop] }
      # A server's view of a retry, whether or not the caller is traced.
      - name: served-a-retry
        type: numeric_attribute
        numeric_attribute: { key: stormbrake.attempt, min_value: 2, max_value: 1000000 }
      - name: refused
        type: string_attribute
        string_attribute: { key: stormbrake.admission, values: [refused, would-refuse] }
      - name: failed
        type: status_code
        status_code: { status_codes: [ERROR] }
      - name: healthy-sample
        type: probabilistic
        probabilistic: { sampling_percentage: 5 }

  batch:
    send_batch_size: 1024
    # Keeps a batch under the 4 MiB that Jaeger's gRPC receiver accepts.
    send_batch_max_size: 2048

exporters:
  otlp_grpc/jaeger:
    endpoint: jaeger:4317
    tls:
      insecure: true
  prometheus:
    endpoint: 0.0.0.0:8889
    # A stopped replica's gauges linger this long. It must exceed the services' export interval (60 s by default).
    metric_expiration: 150s

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, tail_sampling, batch]
      exporters: [otlp_grpc/jaeger]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [prometheus]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: 0.0.0.0
                port: 8888
