# A Deployment whose every change has to be confirmed once it has rolled out.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: confirm
spec:
  parameters:
    image: nginx:1.27
  template:
    heat_template_version: 2021-04-16
    parameters:
      image: {type: string}
    resources:
      web:
        type: Kubernetes::Object
        hooks: [verify]
        properties:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: confirm-web}
          spec:
            selector:
              matchLabels: {app: confirm-web}
            template:
              metadata:
                labels: {app: confirm-web}
              spec:
                containers:
                  - name: web
                    image: {get_param: image}
