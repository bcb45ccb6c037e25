# Generated from the models by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourcetypes.hearth.dev
spec:
  group: hearth.dev
  scope: Cluster
  names:
    kind: ResourceType
    listKind: ResourceTypeList
    plural: resourcetypes
    singular: resourcetype
    categories:
    - hearth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Type
      type: string
      jsonPath: .spec.typeName
    - name: URL
      type: string
      jsonPath: .spec.http.url
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A resource type that another program, its provider, carries out.
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              typeName:
                description: The name that templates use, such as Acme::DNS::Record.
                maxLength: 253
                pattern: ^[A-Za-z][A-Za-z0-9_]*(::[A-Za-z0-9_]+)+$
                type: string
              description:
                default: ''
                description: For template authors.
                type: string
              properties:
                type: object
                description: What a template may give, by name.
                additionalProperties:
                  properties:
                    type:
                      enum:
                      - string
                      - integer
                      - number
                      - boolean
                      - list
                      - map
                      - any
                      type: string
                      description: What a template's value is checked against, and converted to.
                    description:
                      default: ''
                      description: For template authors.
                      type: string
                    required:
                      default: false
                      description: A template must give it.
                      type: boolean
                    default:
                      description: The value if a template gives none.
                      x-kubernetes-preserve-unknown-fields: true
                    updateAllowed:
                      default: true
                      description: If false, a change replaces the resource.
                      type: boolean
                    sensitive:
                      default: false
                      description: Kept only in Secrets, even when a template gives it in plain text.
                      type: boolean
                  required:
                  - type
                  type: object
              attributes:
                description: What `get_attr` may read, by name.
                type: object
                additionalProperties:
                  properties:
                    description:
                      default: ''
                      description: For template authors.
                      type: string
                    sensitive:
                      default: false
                      description: Kept only in Secrets, as is all that derives from it.
                      type: boolean
                  type: object
              holdsData:
                default: false
                description: 'A resource is replaced only if it says `recreate: true`.'
                type: boolean
              retry:
                properties:
                  attempts:
                    default: 1
                    description: Tries in all when an action fails, unless the resource says otherwise.
                    maximum: 100
                    minimum: 1
                    type: integer
                type: object
                description: The default for each resource's `retry`.
              http:
                properties:
                  url:
                    description: 'Where requests are POSTed: HTTPS, or plain HTTP without a token.'
                    maxLength: 2048
                    pattern: ^https?://[^\s/?#@]+(/[^\s#]*)?$
                    type: string
                  caBundle:
                    default: ''
                    description: The authorities to trust in place of the system's, as PEM or PEM in base64.
                    maxLength: 262144
                    type: string
                  tokenSecretRef:
                    properties:
                      name:
                        description: An Opaque Secret in the operator's namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                      key:
                        default: token
                        description: The key that holds the bearer token.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    description: The bearer token to send.
                  timeoutSeconds:
                    default: 30
                    description: How long one delivery may take before it is made again.
                    maximum: 600
                    minimum: 1
                    type: integer
                required:
                - url
                type: object
                x-kubernetes-validations:
                - message: a token is only sent over https
                  rule: self.url.startsWith('https://') || !has(self.tokenSecretRef)
                description: Without it, requests stand in the StackResource and are answered by annotation.
            required:
            - typeName
            type: object
            x-kubernetes-validations:
            - message: 'a typeName that starts with OS::Heat::, Kubernetes::, Hearth:: is for built-in
                types'
              rule: '!self.typeName.startsWith(''OS::Heat::'') && !self.typeName.startsWith(''Kubernetes::'')
                && !self.typeName.startsWith(''Hearth::'')'
            - message: typeName cannot be changed
              rule: self.typeName == oldSelf.typeName
            description: The type's schema, and how its provider is reached.
