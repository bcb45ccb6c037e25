# The load balancer. The Service has no selector, so it sends traffic only where the slice says.
apiVersion: v1
kind: Service
metadata: {name: site}
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: site
  labels:
    kubernetes.io/service-name: site
    endpointslice.kubernetes.io/managed-by: load-balancer.example.hearth.dev
addressType: IPv4
ports: [{name: http, port: 8080}]
