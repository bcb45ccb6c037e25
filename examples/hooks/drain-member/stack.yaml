# Two members that change one at a time, each out of service meanwhile.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: pool
spec:
  parameters:
    image: nginx:1.27
  template:
    heat_template_version: 2021-04-16
    parameters:
      image: {type: string}
    resources:
      members:
        type: OS::Heat::ResourceGroup
        update_policy:
          rolling_update: {max_batch_size: 1}
        properties:
          count: 2
          resource_def:
            type: Kubernetes::Object
            hooks: [pre-update, post-update]
            properties:
              apiVersion: apps/v1
              kind: Deployment
              metadata: {name: "pool-%index%"}
              spec:
                selector:
                  matchLabels: {app: "pool-%index%"}
                template:
                  metadata:
                    labels: {app: "pool-%index%"}
                  spec:
                    containers:
                      - name: web
                        image: {get_param: image}
