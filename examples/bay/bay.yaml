apiVersion: example.hearth.dev/v1
kind: Bay
metadata:
  name: demo
spec:
  image: node:1
  nodeCount: 2
  timeout: 10m
