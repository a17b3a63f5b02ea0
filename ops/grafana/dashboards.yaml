apiVersion: 1
providers:
  - name: stormbrake
    type: file
    options:
      path: /etc/grafana/dashboards
