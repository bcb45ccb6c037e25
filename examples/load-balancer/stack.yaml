# Three servers. A new `release` replaces them one at a time.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: site
spec:
  timeout: 10m
  parameters: {release: "1", count: 3}
  template:
    heat_template_version: 2021-04-16
    parameters:
      release: {type: string}
      count: {type: number}
    resources:
      servers:
        type: OS::Heat::ResourceGroup
        update_policy:
          rolling_update: {max_batch_size: 1, min_in_service: 2}
        properties:
          count: {get_param: count}
          resource_def:
            type: Kubernetes::Object
            hooks: [post-create, pre-update, post-update, pre-delete]
            properties:
              apiVersion: v1
              kind: Pod
              spec:
                containers:
                  - name: main
                    image: site:1
                    env: [{name: RELEASE, value: {get_param: release}}]
    outputs:
      servers: {value: {get_attr: [servers, refs]}}
