# A server whose replacement gets no traffic until it has been tested.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: trial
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
        hooks: [verify]
        properties:
          apiVersion: v1
          kind: Pod
          metadata:
            labels:
              app: trial
              release: {get_param: release}
          spec:
            containers:
              - name: web
                image: nginx:1.27
                # A Pod's environment cannot change, so a new release replaces the Pod.
                env:
                  - name: RELEASE
                    value: {get_param: release}
      service:
        type: Kubernetes::Object
        properties:
          apiVersion: v1
          kind: Service
          metadata: {name: trial}
          spec:
            selector:
              app: trial
              release: {get_attr: [server, metadata, labels, release]}
            ports: [{port: 80}]
