# `docker compose up`: three demo services with a recurring fault, and everything needed to see it and be paged for it.
#   Grafana http://localhost:3000   Jaeger http://localhost:16686
#   Prometheus http://localhost:9090   Alertmanager http://localhost:9093
#   Two replicas that share Valkey: http://localhost:8081 and http://localhost:8082 (see docs/replicas.md)
# Nothing here is secured, so every port is published on 127.0.0.1 only.
name: stormbrake

x-demo: &demo
  build:
    context: .
    dockerfile: ops/demo.Dockerfile
  init: true

x-service: &service
  <<: *demo
  command: [node, build/demo/service.js]

x-service-environment: &service-environment
  HOST: 0.0.0.0
  PORT: '8080'
  OTEL_EXPORTER_OTLP_ENDPOINT: http://otel-collector:4318
  OTEL_METRIC_EXPORT_INTERVAL: '5000'
  OTEL_METRIC_EXPORT_TIMEOUT: '5000'

services:
  otel-collector:
    image: otel/opentelemetry-collector-contrib:0.165.0
    volumes:
      - ./otel-collector.yaml:/etc/otelcol-contrib/config.yaml:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on: [jaeger]

  jaeger:
    # Grafana's Jaeger data source calls search routes that Jaeger removes after this release.
    image: jaegertracing/jaeger:2.20.0
    command: [--config, /etc/jaeger/config.yaml]
    volumes:
      - ./ops/jaeger.yaml:/etc/jaeger/config.yaml:ro
    ports:
      - 127.0.0.1:16686:16686

  prometheus:
    image: prom/prometheus:v3.14.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://localhost:9090
    volumes:
      - ./ops/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./ops/rules:/etc/prometheus/rules:ro
    ports:
      - 127.0.0.1:9090:9090

  alertmanager:
    image: prom/alertmanager:v0.34.1
    volumes:
      - ./ops/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    ports:
      - 127.0.0.1:9093:9093
    depends_on: [pager]

  # Stands in for a pager: `docker compose logs pager` shows each notification.
  pager:
    <<: *demo
    command:
      - node
      - --eval
      - |
        require('node:http').createServer(async (req, res) => {
          console.log(req.url, await require('node:stream/consumers').text(req));
          res.end();
        }).listen(process.env.PORT, process.env.HOST);
    environment: { HOST: 0.0.0.0, PORT: '8080' }

  grafana:
    image: grafana/grafana:13.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stormbrake.json
    volumes:
      - ./ops/grafana/datasources.yaml:/etc/grafana/provisioning/datasources/stormbrake.yaml:ro
      - ./ops/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/stormbrake.yaml:ro
      - ./dashboards/stormbrake.json:/etc/grafana/dashboards/stormbrake.json:ro
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus, jaeger]

  inventory:
    <<: *service
    environment:
      <<: *service-environment
      ROLE: inventory
    depends_on: [otel-collector]

  orders:
    <<: *service
    environment:
      <<: *service-environment
      ROLE: orders
      DOWNSTREAM: http://inventory:8080
    depends_on: [inventory]

  web:
    <<: *service
    environment:
      <<: *service-environment
      ROLE: web
      DOWNSTREAM: http://orders:8080
    depends_on: [orders]

  # A minute of health, then a minute of the next fault, for a day.
  traffic:
    <<: *demo
    command: [node, build/demo/traffic.js]
    environment:
      TARGET: http://web:8080
      FAULT_TARGET: http://inventory:8080
      FAULTS: outage,overload,quota
      RATE: '20'
      HEALTHY_SECONDS: '60'
      FAULT_SECONDS: '60'
      DURATION_SECONDS: '86400'
    depends_on: [web]

  valkey:
    image: valkey/valkey:9.1.0
    # A write whose idempotency record is lost or evicted runs again when it is retried.
    command: [valkey-server, --appendonly, 'yes', --maxmemory, 128mb, --maxmemory-policy, noeviction]

  shop-a: &shop
    <<: *demo
    command: [node, build/demo/shop.js]
    environment:
      <<: *service-environment
      VALKEY_URL: redis://valkey:6379
    ports:
      - 127.0.0.1:8081:8080
    depends_on: [valkey, otel-collector]

  shop-b:
    <<: *shop
    ports:
      - 127.0.0.1:8082:8080
