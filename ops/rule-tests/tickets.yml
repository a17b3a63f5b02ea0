rule_files: [../rules/recording.yml, ../rules/alerts.yml]
evaluation_interval: 1m
group_eval_order: [stormbrake-rates, stormbrake-pages, stormbrake-tickets]

tests:
  - name: only the busy caller that keeps retrying gets a ticket
    interval: 1m
    input_series:
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="admitted"}'
        values: 0+300x30
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="true", admission="admitted"}'
        values: 0+100x30
      - series: 'stormbrake_server_requests_total{job="stock", caller="calm", retry="false", admission="admitted"}'
        values: 0+300x30
      - series: 'stormbrake_server_requests_total{job="stock", caller="calm", retry="true", admission="admitted"}'
        values: 0+30x30
      - series: 'stormbrake_server_requests_total{job="stock", caller="rare", retry="true", admission="admitted"}'
        values: 0+20x30
    alert_rule_test:
      - { eval_time: 10m, alertname: StormbrakeCallerRetryRatioHigh, exp_alerts: [] }
      - eval_time: 20m
        alertname: StormbrakeCallerRetryRatioHigh
        exp_alerts:
          - exp_labels: { severity: ticket, job: stock, caller: orders }
            exp_annotations:
              summary: 25% of the requests from orders to stock are retries.
              runbook_url: docs/runbooks.md#stormbrakecallerretryratiohigh

  - name: only the busy destination that keeps throttling gets a ticket
    interval: 1m
    input_series:
      - series: 'stormbrake_client_attempts_total{job="orders", destination="github", class="success"}'
        values: 0+90x70
      - series: 'stormbrake_client_attempts_total{job="orders", destination="github", class="throttled"}'
        values: 0+30x70
      - series: 'stormbrake_client_attempts_total{job="orders", destination="once", class="success"}'
        values: 0+90x70
      - series: 'stormbrake_client_attempts_total{job="orders", destination="once", class="throttled"}'
        values: 0x5 900x64
      - series: 'stormbrake_client_attempts_total{job="orders", destination="rare", class="throttled"}'
        values: 0+5x70
    alert_rule_test:
      - { eval_time: 30m, alertname: StormbrakeChronicThrottling, exp_alerts: [] }
      - eval_time: 52m
        alertname: StormbrakeChronicThrottling
        exp_alerts:
          - exp_labels: { severity: ticket, job: orders, destination: github }
            exp_annotations:
              summary: github throttles 25% of the attempts from orders.
              runbook_url: docs/runbooks.md#stormbrakechronicthrottling

  - name: shadow refusals get a ticket at either end, unless they are few or the service is idle
    interval: 1m
    input_series:
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="admitted"}'
        values: 0+300x30
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="would-refuse"}'
        values: 0+30x30
      - series: 'stormbrake_server_requests_total{job="few", caller="orders", retry="false", admission="admitted"}'
        values: 0+3000x30
      - series: 'stormbrake_server_requests_total{job="few", caller="orders", retry="false", admission="would-refuse"}'
        values: 0+3x30
      - series: 'stormbrake_server_requests_total{job="idle", caller="orders", retry="false", admission="would-refuse"}'
        values: 0+20x30
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock"}'
        values: 0+300x30
      - series: 'stormbrake_client_retries_would_deny_total{job="orders", destination="stock"}'
        values: 0+30x30
      - series: 'stormbrake_client_calls_total{job="idle", destination="stock"}'
        values: 0+5x30
      - series: 'stormbrake_client_retries_would_deny_total{job="idle", destination="stock"}'
        values: 0+5x30
    alert_rule_test:
      - { eval_time: 10m, alertname: StormbrakeShadowRefusals, exp_alerts: [] }
      - eval_time: 20m
        alertname: StormbrakeShadowRefusals
        exp_alerts:
          - exp_labels: { severity: ticket, job: stock }
            exp_annotations:
              summary: In enforce mode, stock would refuse requests.
              runbook_url: docs/runbooks.md#stormbrakeshadowrefusals
          - exp_labels: { severity: ticket, job: orders, destination: stock }
            exp_annotations:
              summary: In enforce mode, orders would deny or park retries to stock.
              runbook_url: docs/runbooks.md#stormbrakeshadowrefusals

  - name: steady traffic under "other" gets a ticket, and a trickle does not
    interval: 1m
    input_series:
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="admitted"}'
        values: 0+300x30
      - series: 'stormbrake_server_requests_total{job="stock", caller="other", retry="false", admission="admitted"}'
        values: 0+60x30
      - series: 'stormbrake_server_requests_total{job="trickle", caller="other", retry="false", admission="admitted"}'
        values: 0+5x30
      - series: 'stormbrake_client_calls_total{job="orders", destination="other"}'
        values: 0+60x30
    alert_rule_test:
      - { eval_time: 10m, alertname: StormbrakeLabelOverflow, exp_alerts: [] }
      - eval_time: 20m
        alertname: StormbrakeLabelOverflow
        exp_alerts:
          - exp_labels: { severity: ticket, job: stock, caller: other }
            exp_annotations:
              summary: stock has more callers than its metrics can name.
              runbook_url: docs/runbooks.md#stormbrakelabeloverflow
          - exp_labels: { severity: ticket, job: orders, destination: other }
            exp_annotations:
              summary: orders has more destinations than its metrics can name.
              runbook_url: docs/runbooks.md#stormbrakelabeloverflow

  - name: a busy service that stops reporting gets a ticket; an idle or a barely used one does not
    interval: 1m
    input_series:
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="admitted"}'
        values: 0+300x10 stale
      - series: 'stormbrake_client_calls_total{job="idle", destination="stock"}'
        values: 0+300x10 3000x30
      - series: 'stormbrake_server_requests_total{job="rare", caller="orders", retry="false", admission="admitted"}'
        values: 0+5x10 stale
    alert_rule_test:
      - { eval_time: 15m, alertname: StormbrakeTelemetryMissing, exp_alerts: [] }
      - eval_time: 30m
        alertname: StormbrakeTelemetryMissing
        exp_alerts:
          - exp_labels: { severity: ticket, job: stock }
            exp_annotations:
              summary: stock had traffic in the last day and now reports nothing, so its other alerts cannot fire.
              runbook_url: docs/runbooks.md#stormbraketelemetrymissing

  - name: quotas that stay local get a ticket, and one bad minute does not
    interval: 1m
    input_series:
      - series: 'stormbrake_store_fallbacks_total{job="web", use="quota"}'
        values: 0+600x20
      - series: 'stormbrake_store_fallbacks_total{job="blip", use="budget"}'
        values: 0x7 600x13
    alert_rule_test:
      - { eval_time: 4m, alertname: StormbrakeStoreFailing, exp_alerts: [] }
      - eval_time: 10m
        alertname: StormbrakeStoreFailing
        exp_alerts:
          - exp_labels: { severity: ticket, job: web, use: quota }
            exp_annotations:
              summary: The store of web is failing, so its replicas do not share their quota.
              runbook_url: docs/runbooks.md#stormbrakestorefailing

  - name: one write in doubt gets a ticket for half an hour, and replays get none
    interval: 1m
    input_series:
      - series: 'stormbrake_server_idempotency_total{job="orders", result="unknown"}'
        values: 0x5 1x45
      - series: 'stormbrake_server_idempotency_total{job="stock", result="replayed"}'
        values: 0+60x50
    alert_rule_test:
      - { eval_time: 4m, alertname: StormbrakeWriteInDoubt, exp_alerts: [] }
      - eval_time: 20m
        alertname: StormbrakeWriteInDoubt
        exp_alerts:
          - exp_labels: { severity: ticket, job: orders }
            exp_annotations:
              summary: orders has a keyed write whose outcome is unknown, or that ran twice.
              runbook_url: docs/runbooks.md#stormbrakewriteindoubt
      - { eval_time: 45m, alertname: StormbrakeWriteInDoubt, exp_alerts: [] }
