# A ConfigMap that is made only after two outside parties have reported in.
#
#   kubectl apply -f wait-condition.yaml
#   kubectl annotate sr launch.handle 'signal.hearth.dev/dns={"data": "shop.example.com"}'
#   kubectl annotate sr launch.handle 'signal.hearth.dev/billing={}'
#   kubectl get configmap launch-report -o jsonpath='{.data.signals}'
apiVersion: hearth.dev/v1alpha1
kind: Stack
metadata:
  name: launch
spec:
  template:
    heat_template_version: 2021-04-16
    resources:
      handle:
        type: OS::Heat::WaitConditionHandle
      everyone:
        type: OS::Heat::WaitCondition
        properties:
          handle: {get_resource: handle}
          count: 2
          timeout: 1800
      report:
        type: Kubernetes::Object
        properties:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: launch-report}
          data:
            signals: {get_attr: [everyone, data]}
