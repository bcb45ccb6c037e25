# Four workers that are updated two at a time. Each change waits to be verified.
#
#   kubectl apply -f canary.yaml
#   kubectl wait stack/fleet --for=condition=Ready
#   kubectl patch stack fleet --type merge -p '{"spec": {"parameters": {"image": "worker:2"}}}'
#   kubectl get stack fleet -o jsonpath='{.status.pendingHooks}'
#   kubectl annotate sr fleet.workers.0 fleet.workers.1 hearth.dev/approve=verify
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: fleet
spec:
  rollbackOnFailure: true
  parameters:
    image: worker:1
  template:
    heat_template_version: 2021-04-16
    parameters:
      image: {type: string}
    resources:
      workers:
        type: OS::Heat::ResourceGroup
        update_policy:
          rolling_update: {max_batch_size: 2, min_in_service: 2}
        properties:
          count: 4
          resource_def:
            type: worker.yaml
            hooks: [verify]
            properties:
              name: worker-%index%
              image: {get_param: image}
    outputs:
      deployments: {value: {get_attr: [workers, deployment]}}
  files:
    worker.yaml: |
      heat_template_version: 2021-04-16
      parameters:
        name: {type: string}
        image: {type: string}
      resources:
        deployment:
          type: Kubernetes::Object
          properties:
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: {get_param: name}}
            spec:
              selector: {matchLabels: {app: {get_param: name}}}
              template:
                metadata: {labels: {app: {get_param: name}}}
                spec:
                  containers: [{name: main, image: {get_param: image}}]
      outputs:
        deployment: {value: {get_resource: deployment}}
