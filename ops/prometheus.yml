global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ['alertmanager:9093']

scrape_configs:
  - job_name: services
    # Keeps the Collector's job (service.name) and instance (service.instance.id) labels, which every query groups by.
    honor_labels: true
    static_configs:
      - targets: ['otel-collector:8889']
  # The Collector's own health: dropped traces, refused spans, failed exports.
  - job_name: otel-collector
    static_configs:
      - targets: ['otel-collector:8888']
