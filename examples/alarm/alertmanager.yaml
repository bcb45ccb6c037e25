# For an Alertmanager that runs as the account in account.yaml. Put your gateway's address in `url`.
route:
  receiver: hearth
  group_by: [hearth_converge]
receivers:
  - name: hearth
    webhook_configs:
      - url: https://hearth-gateway.hearth-system.svc/v1/namespaces/default/alertmanager
        send_resolved: false
        http_config:
          authorization:
            credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token
