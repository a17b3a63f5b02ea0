# The last term of each expression is its traffic floor. Prefix each runbook_url with where you publish the docs, and
# replace localhost:16686 with your Jaeger.
groups:
  - name: stormbrake-pages
    rules:
      # Not the retry ratio: a working budget keeps that low in a total outage.
      - alert: StormbrakeBudgetBreach
        expr: |
          job_destination:stormbrake_client_calls_failed:rate2m / job_destination:stormbrake_client_calls:rate2m > 0.05
          and sum by (job, destination) (job_destination_reason:stormbrake_client_budget_denials:rate2m)
            / job_destination:stormbrake_client_calls:rate2m > 0.01
          and job_destination:stormbrake_client_calls:rate2m > 0.2
        for: 2m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }} is denying retries to {{ $labels.destination }}, and {{ $value | humanizePercentage }} of its calls there fail.'
          runbook_url: docs/runbooks.md#stormbrakebudgetbreach
          # Jaeger matches one value of a tag, so the link takes the commoner of the two reasons.
          traces_url: >-
            {{- $denials := printf "job_destination_reason:stormbrake_client_budget_denials:rate2m{job=%q, destination=%q}" $labels.job $labels.destination -}}
            {{- $reason := printf "topk(1, %s)" $denials | query | first | label "reason" -}}
            {{- $tags := printf `{"stormbrake.destination":%q,"stormbrake.stop_reason":%q}` $labels.destination $reason -}}
            http://localhost:16686/search?service={{ $labels.job | reReplaceAll ".*/" "" | urlquery }}&tags={{ urlquery $tags }}

      - alert: StormbrakeSheddingFirstAttempts
        expr: |
          job:stormbrake_server_first_attempts_shed:rate2m / job:stormbrake_server_first_attempts:rate2m > 0.05
          and job:stormbrake_server_first_attempts:rate2m > 1
        for: 2m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }} is shedding {{ $value | humanizePercentage }} of first attempts.'
          runbook_url: docs/runbooks.md#stormbrakesheddingfirstattempts
          traces_url: 'http://localhost:16686/search?service={{ $labels.job | reReplaceAll ".*/" "" | urlquery }}&tags={{ urlquery `{"stormbrake.admission":"refused"}` }}'

      - alert: StormbrakeWritesRefused
        expr: |
          job_use:stormbrake_store_fallbacks:rate2m{use="idempotency"} > 0.1
        for: 3m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }} is refusing keyed writes, because its store is unavailable or full.'
          runbook_url: docs/runbooks.md#stormbrakewritesrefused

  - name: stormbrake-tickets
    interval: 1m
    rules:
      - alert: StormbrakeStoreFailing
        expr: |
          job_use:stormbrake_store_fallbacks:rate2m{use!="idempotency"} > 0.1
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: 'The store of {{ $labels.job }} is failing, so its replicas do not share their {{ $labels.use }}.'
          runbook_url: docs/runbooks.md#stormbrakestorefailing

      # No floor: one such write is worth a look. It stays open for half an hour.
      - alert: StormbrakeWriteInDoubt
        expr: |
          max by (job) (max_over_time(job_result:stormbrake_server_idempotency:rate2m{result=~"unknown|superseded"}[30m])) > 0
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }} has a keyed write whose outcome is unknown, or that ran twice.'
          runbook_url: docs/runbooks.md#stormbrakewriteindoubt

      - alert: StormbrakeCallerRetryRatioHigh
        expr: |
          job_caller:stormbrake_server_retries:rate2m / job_caller:stormbrake_server_requests:rate2m > 0.2
          and job_caller:stormbrake_server_requests:rate2m > 1
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $value | humanizePercentage }} of the requests from {{ $labels.caller }} to {{ $labels.job }} are retries.'
          runbook_url: docs/runbooks.md#stormbrakecallerretryratiohigh

      # Averaged, since a quota that runs out at the end of each of its windows throttles in bursts.
      - alert: StormbrakeChronicThrottling
        expr: |
          sum_over_time(job_destination:stormbrake_client_attempts_throttled:rate2m[30m])
            / sum_over_time(job_destination:stormbrake_client_attempts:rate2m[30m]) > 0.05
          and avg_over_time(job_destination:stormbrake_client_attempts:rate2m[30m]) > 0.2
        for: 45m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.destination }} throttles {{ $value | humanizePercentage }} of the attempts from {{ $labels.job }}.'
          runbook_url: docs/runbooks.md#stormbrakechronicthrottling

      - alert: StormbrakeShadowRefusals
        expr: |
          (
            job:stormbrake_server_would_refuse:rate2m / sum by (job) (job_caller:stormbrake_server_requests:rate2m) > 0.01
            and sum by (job) (job_caller:stormbrake_server_requests:rate2m) > 1
          ) or (
            job_destination:stormbrake_client_retries_would_deny:rate2m / job_destination:stormbrake_client_calls:rate2m > 0.01
            and job_destination:stormbrake_client_calls:rate2m > 0.2
          )
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: 'In enforce mode, {{ $labels.job }} would {{ if $labels.destination }}deny or park retries to {{ $labels.destination }}{{ else }}refuse requests{{ end }}.'
          runbook_url: docs/runbooks.md#stormbrakeshadowrefusals

      - alert: StormbrakeLabelOverflow
        expr: |
          (job_destination:stormbrake_client_calls:rate2m{destination="other"}
            or job_caller:stormbrake_server_requests:rate2m{caller="other"}) > 0.2
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }} has more {{ if $labels.destination }}destinations{{ else }}callers{{ end }} than its metrics can name.'
          runbook_url: docs/runbooks.md#stormbrakelabeloverflow

      # An idle service still reports, with a rate of zero.
      - alert: StormbrakeTelemetryMissing
        expr: |
          (max_over_time(job:stormbrake_traffic:rate2m[1d]) unless job:stormbrake_traffic:rate2m) > 0.2
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }} had traffic in the last day and now reports nothing, so its other alerts cannot fire.'
          runbook_url: docs/runbooks.md#stormbraketelemetrymissing
