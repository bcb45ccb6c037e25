apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bays.example.hearth.dev
spec:
  group: example.hearth.dev
  scope: Namespaced
  names: {kind: Bay, plural: bays, singular: bay}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Address, type: string, jsonPath: .status.outputs.api_address}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string}
                nodeCount: {type: integer, default: 1}
                timeout: {type: string, default: 10m}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
                state: {type: string}
                cause: {type: string}
                message: {type: string}
                outputs: {type: object, x-kubernetes-preserve-unknown-fields: true}
