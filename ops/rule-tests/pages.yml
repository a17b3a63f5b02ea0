rule_files: [../rules/recording.yml, ../rules/alerts.yml]
evaluation_interval: 10s
group_eval_order: [stormbrake-rates, stormbrake-pages, stormbrake-tickets]

tests:
  - name: a total outage pages once it has lasted, and resolves
    interval: 30s
    input_series:
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="success"}'
        values: 0+300x10 3000x19 3300+300x10
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="route-down"}'
        values: 0x10 300+300x19 6000x10
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", reason="route-down"}'
        values: 0x10 300+300x19 6000x10
    alert_rule_test:
      - { eval_time: 7m, alertname: StormbrakeBudgetBreach, exp_alerts: [] }
      - eval_time: 9m
        alertname: StormbrakeBudgetBreach
        exp_alerts:
          - exp_labels: { severity: page, job: orders, destination: stock }
            exp_annotations:
              summary: orders is denying retries to stock, and 100% of its calls there fail.
              traces_url: http://localhost:16686/search?service=orders&tags=%7B%22stormbrake.destination%22%3A%22stock%22%2C%22stormbrake.stop_reason%22%3A%22route-down%22%7D
              runbook_url: docs/runbooks.md#stormbrakebudgetbreach
      - { eval_time: 18m, alertname: StormbrakeBudgetBreach, exp_alerts: [] }

  - name: replicas that are each under the floor page together
    interval: 30s
    input_series:
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", instance="a", outcome="budget"}'
        values: 0+4x20
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", instance="a", reason="budget"}'
        values: 0+4x20
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", instance="b", outcome="budget"}'
        values: 0+4x20
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", instance="b", reason="budget"}'
        values: 0+4x20
    alert_rule_test:
      - eval_time: 8m
        alertname: StormbrakeBudgetBreach
        exp_alerts:
          - exp_labels: { severity: page, job: orders, destination: stock }
            exp_annotations:
              summary: orders is denying retries to stock, and 100% of its calls there fail.
              traces_url: http://localhost:16686/search?service=orders&tags=%7B%22stormbrake.destination%22%3A%22stock%22%2C%22stormbrake.stop_reason%22%3A%22budget%22%7D
              runbook_url: docs/runbooks.md#stormbrakebudgetbreach

  - name: counters that move once a minute, the SDK's default, page
    interval: 10s
    input_series:
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="budget"}'
        values: 0x5 600x5 1200x5 1800x5 2400x5 3000x5 3600x5
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", reason="budget"}'
        values: 0x5 600x5 1200x5 1800x5 2400x5 3000x5 3600x5
    alert_rule_test:
      - eval_time: 5m50s
        alertname: StormbrakeBudgetBreach
        exp_alerts:
          - exp_labels: { severity: page, job: orders, destination: stock }
            exp_annotations:
              summary: orders is denying retries to stock, and 100% of its calls there fail.
              traces_url: http://localhost:16686/search?service=orders&tags=%7B%22stormbrake.destination%22%3A%22stock%22%2C%22stormbrake.stop_reason%22%3A%22budget%22%7D
              runbook_url: docs/runbooks.md#stormbrakebudgetbreach

  - name: an outage under the floor is quiet
    interval: 30s
    input_series:
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="budget"}'
        values: 0+4x20
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", reason="budget"}'
        values: 0+4x20
    alert_rule_test:
      - { eval_time: 8m, alertname: StormbrakeBudgetBreach, exp_alerts: [] }

  - name: one burst of denials is quiet
    interval: 10s
    input_series:
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="success"}'
        values: 0+100x40
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="budget"}'
        values: 0x17 100x22
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", reason="budget"}'
        values: 0x17 100x22
    alert_rule_test:
      - { eval_time: 4m, alertname: StormbrakeBudgetBreach, exp_alerts: [] }
      - { eval_time: 4m50s, alertname: StormbrakeBudgetBreach, exp_alerts: [] }
      - { eval_time: 5m, alertname: StormbrakeBudgetBreach, exp_alerts: [] }
      - { eval_time: 5m10s, alertname: StormbrakeBudgetBreach, exp_alerts: [] }

  - name: denials are quiet while few calls fail, however many are terminal
    interval: 30s
    input_series:
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="success"}'
        values: 0+700x20
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="terminal"}'
        values: 0+280x20
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="budget"}'
        values: 0+20x20
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", reason="budget"}'
        values: 0+20x20
    alert_rule_test:
      - { eval_time: 8m, alertname: StormbrakeBudgetBreach, exp_alerts: [] }

  - name: a hop that passes on "do not retry" is quiet
    interval: 30s
    input_series:
      - series: 'stormbrake_client_calls_total{job="orders", destination="stock", outcome="server-said-no"}'
        values: 0+300x20
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", reason="server-said-no"}'
        values: 0+300x20
      - series: 'stormbrake_client_retries_denied_total{job="orders", destination="stock", reason="budget"}'
        values: 0x20
    alert_rule_test:
      - { eval_time: 8m, alertname: StormbrakeBudgetBreach, exp_alerts: [] }

  - name: shed first attempts page, summed over replicas
    interval: 30s
    input_series:
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="admitted", instance="a"}'
        values: 0+27x20
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="refused", reason="overload", instance="b"}'
        values: 0+9x20
    alert_rule_test:
      - { eval_time: 2m, alertname: StormbrakeSheddingFirstAttempts, exp_alerts: [] }
      - eval_time: 8m
        alertname: StormbrakeSheddingFirstAttempts
        exp_alerts:
          - exp_labels: { severity: page, job: stock }
            exp_annotations:
              summary: stock is shedding 25% of first attempts.
              traces_url: http://localhost:16686/search?service=stock&tags=%7B%22stormbrake.admission%22%3A%22refused%22%7D
              runbook_url: docs/runbooks.md#stormbrakesheddingfirstattempts

  - name: shed retries, quotas and shadow refusals are quiet
    interval: 30s
    input_series:
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="admitted"}'
        values: 0+300x20
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="refused", reason="overload"}'
        values: 0+3x20
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="true", admission="refused", reason="overload"}'
        values: 0+300x20
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="refused", reason="quota"}'
        values: 0+300x20
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="would-refuse", reason="overload"}'
        values: 0+300x20
    alert_rule_test:
      - { eval_time: 8m, alertname: StormbrakeSheddingFirstAttempts, exp_alerts: [] }

  - name: shedding under the floor is quiet
    interval: 30s
    input_series:
      - series: 'stormbrake_server_requests_total{job="stock", caller="orders", retry="false", admission="refused", reason="overload"}'
        values: 0+20x20
    alert_rule_test:
      - { eval_time: 8m, alertname: StormbrakeSheddingFirstAttempts, exp_alerts: [] }

  - name: a store that stays down pages for writes; a short failover and a fallback of quotas do not
    interval: 15s
    input_series:
      - series: 'stormbrake_store_fallbacks_total{job="orders", use="idempotency"}'
        values: 0+30x40 1200x40
      - series: 'stormbrake_store_fallbacks_total{job="failover", use="idempotency"}'
        values: 0x10 300 600x70
      - series: 'stormbrake_store_fallbacks_total{job="web", use="quota"}'
        values: 0+300x80
    alert_rule_test:
      - { eval_time: 2m, alertname: StormbrakeWritesRefused, exp_alerts: [] }
      - eval_time: 6m
        alertname: StormbrakeWritesRefused
        exp_alerts:
          - exp_labels: { severity: page, job: orders, use: idempotency }
            exp_annotations:
              summary: orders is refusing keyed writes, because its store is unavailable or full.
              runbook_url: docs/runbooks.md#stormbrakewritesrefused
      - { eval_time: 14m, alertname: StormbrakeWritesRefused, exp_alerts: [] }
