# A server that is deleted only when a load balancer outside the stack has let go of it.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: balanced
spec:
  parameters:
    release: r1
  template:
    heat_template_version: 2021-04-16
    parameters:
      release: {type: string}
    resources:
      server:
        type: Kubernetes::Object
        hooks: [pre-delete]
        properties:
          apiVersion: v1
          kind: Pod
          metadata:
            labels:
              app: balanced
              release: {get_param: release}
          spec:
            containers:
              - name: web
                image: nginx:1.27
                # A Pod's environment cannot change, so a new release replaces the Pod.
                env:
                  - name: RELEASE
                    value: {get_param: release}
    outputs:
      backend:
        description: The Pod that the load balancer should send traffic to.
        value: {get_resource: server}
