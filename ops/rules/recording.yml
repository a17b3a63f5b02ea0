# Per-second rates, summed over replicas. `job` is the service.
# The window is twice the SDK's default export interval: a shorter one reads zero between exports, which resets `for`.
groups:
  - name: stormbrake-rates
    rules:
      - record: job_destination:stormbrake_client_calls:rate2m
        expr: sum by (job, destination) (rate(stormbrake_client_calls_total[2m]))
      # A terminal answer (a 404) and a call that its own caller aborted say nothing of the destination's health.
      - record: job_destination:stormbrake_client_calls_failed:rate2m
        expr: sum by (job, destination) (rate(stormbrake_client_calls_total{outcome!~"success|terminal|aborted"}[2m]))
      - record: job_destination_reason:stormbrake_client_budget_denials:rate2m
        expr: sum by (job, destination, reason) (rate(stormbrake_client_retries_denied_total{reason=~"budget|route-down"}[2m]))
      - record: job_destination:stormbrake_client_attempts:rate2m
        expr: sum by (job, destination) (rate(stormbrake_client_attempts_total[2m]))
      - record: job_destination:stormbrake_client_attempts_throttled:rate2m
        expr: sum by (job, destination) (rate(stormbrake_client_attempts_total{class="throttled"}[2m]))
      - record: job_destination:stormbrake_client_retries_would_deny:rate2m
        expr: sum by (job, destination) (rate(stormbrake_client_retries_would_deny_total[2m]))

      - record: job_caller:stormbrake_server_requests:rate2m
        expr: sum by (job, caller) (rate(stormbrake_server_requests_total[2m]))
      - record: job_caller:stormbrake_server_retries:rate2m
        expr: sum by (job, caller) (rate(stormbrake_server_requests_total{retry="true"}[2m]))
      - record: job:stormbrake_server_first_attempts:rate2m
        expr: sum by (job) (rate(stormbrake_server_requests_total{retry="false"}[2m]))
      # A quota's refusal is the caller's doing, not shedding.
      - record: job:stormbrake_server_first_attempts_shed:rate2m
        expr: sum by (job) (rate(stormbrake_server_requests_total{retry="false", admission="refused", reason=~"overload|expired"}[2m]))
      - record: job:stormbrake_server_would_refuse:rate2m
        expr: sum by (job) (rate(stormbrake_server_requests_total{admission="would-refuse"}[2m]))

      # Calls made plus requests served, for a service that has either end of the library or both.
      - record: job:stormbrake_traffic:rate2m
        expr: sum by (job) (job_destination:stormbrake_client_calls:rate2m or job_caller:stormbrake_server_requests:rate2m)
      - record: job_result:stormbrake_server_idempotency:rate2m
        expr: sum by (job, result) (rate(stormbrake_server_idempotency_total[2m]))
      - record: job_use:stormbrake_store_fallbacks:rate2m
        expr: sum by (job, use) (rate(stormbrake_store_fallbacks_total[2m]))
