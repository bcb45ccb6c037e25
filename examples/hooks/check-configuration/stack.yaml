# A configuration that is checked before the Deployment is given it.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: checked
spec:
  parameters:
    log_level: info
  template:
    heat_template_version: 2021-04-16
    parameters:
      log_level: {type: string}
    resources:
      config:
        type: Kubernetes::Object
        hooks: [verify]
        properties:
          apiVersion: v1
          kind: ConfigMap
          # Immutable and unnamed: each change makes a new one, and running Pods keep the old.
          immutable: true
          data:
            LOG_LEVEL: {get_param: log_level}
      web:
        type: Kubernetes::Object
        properties:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: checked-web}
          spec:
            selector:
              matchLabels: {app: checked-web}
            template:
              metadata:
                labels: {app: checked-web}
              spec:
                containers:
                  - name: web
                    image: nginx:1.27
                    envFrom:
                      - configMapRef:
                          name: {get_resource: config}
