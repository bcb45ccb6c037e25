# Three workers, each labelled with the name of its StackResource so that an alert can name it.
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: farm
spec:
  template:
    heat_template_version: 2021-04-16
    resources:
      workers:
        type: OS::Heat::ResourceGroup
        properties:
          count: 3
          resource_def:
            type: Kubernetes::Object
            properties:
              apiVersion: v1
              kind: Pod
              metadata:
                labels: {member: "farm.workers.%index%"}
              spec:
                containers: [{name: main, image: "worker:1"}]
    outputs:
      workers: {value: {get_attr: [workers, refs]}}
