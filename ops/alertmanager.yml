route:
  receiver: ticket
  group_by: [alertname, job]
  routes:
    - matchers: ['severity="page"']
      receiver: page
      group_wait: 5s
      group_interval: 30s

# Replace these with your pager and your ticket queue. In docker-compose.yml, `pager` prints what it receives.
receivers:
  - name: page
    webhook_configs:
      - url: http://pager:8080/page
  - name: ticket
    webhook_configs:
      - url: http://pager:8080/ticket
