# Generated from the models by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stackresources.hearth.dev
spec:
  group: hearth.dev
  scope: Namespaced
  names:
    kind: StackResource
    listKind: StackResourceList
    plural: stackresources
    singular: stackresource
    categories:
    - hearth
    shortNames:
    - sr
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Type
      type: string
      jsonPath: .spec.type
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: State
      type: string
      jsonPath: .status.state
    - name: Physical ID
      type: string
      jsonPath: .status.physicalId
    - name: Hook
      type: string
      jsonPath: .status.pendingHook.name
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: One resource of a Stack. The operator makes it; people and programs annotate it.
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
              resource:
                description: The resource's name in the template.
                type: string
              type:
                description: The resource's type as the template writes it.
                type: string
              resolvedType:
                description: The type or file that carries it out, after the `resource_registry`.
                type: string
              definition:
                type: object
                description: What the resource should be.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
              policy:
                type: object
                description: How to get there.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
              requires:
                description: The resources of the same template that it depends on.
                items:
                  type: string
                type: array
              order:
                type: object
                description: What the Stack last asked for.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
            required:
            - resource
            - type
            - definition
            - order
            type: object
            description: Written by the operator.
            x-kubernetes-map-type: atomic
          status:
            properties:
              current:
                type: object
                description: The thing that dependants use.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
              retired:
                description: Replaced predecessors that still exist.
                items:
                  properties:
                    incarnation:
                      description: 0, 1, ... for each thing that this resource has stood for.
                      type: integer
                    identity:
                      description: A key that is equal for instances which cannot coexist, such as two
                        of one name.
                      type: string
                    definition:
                      properties:
                        type:
                          description: The resource type.
                          type: string
                        digest:
                          description: Equal for equal definitions. Keyed with a secret when the properties
                            are sensitive.
                          type: string
                        properties:
                          type: string
                          description: The resolved properties as JSON, unless they are in `secret`.
                        secret:
                          description: The state Secret that holds properties which are sensitive or large.
                          type: string
                        sensitive:
                          description: Whether the properties derive from something hidden.
                          type: boolean
                        missing:
                          description: The first few attributes that its properties read and that had
                            no value.
                          items:
                            type: string
                          type: array
                        rendering:
                          description: 'For a release: the state Secret that holds what its chart rendered.'
                          type: string
                        externalId:
                          type: string
                          description: The existing thing that this resource only reads.
                      required:
                      - type
                      - digest
                      type: object
                      description: The definition last accepted for it, or the one that it was created
                        with.
                    pending:
                      properties:
                        type:
                          description: The resource type.
                          type: string
                        digest:
                          description: Equal for equal definitions. Keyed with a secret when the properties
                            are sensitive.
                          type: string
                        properties:
                          type: string
                          description: The resolved properties as JSON, unless they are in `secret`.
                        secret:
                          description: The state Secret that holds properties which are sensitive or large.
                          type: string
                        sensitive:
                          description: Whether the properties derive from something hidden.
                          type: boolean
                        missing:
                          description: The first few attributes that its properties read and that had
                            no value.
                          items:
                            type: string
                          type: array
                        rendering:
                          description: 'For a release: the state Secret that holds what its chart rendered.'
                          type: string
                        externalId:
                          type: string
                          description: The existing thing that this resource only reads.
                      required:
                      - type
                      - digest
                      type: object
                      description: The definition of an update in place that has begun and is not accepted
                        yet.
                    physicalId:
                      description: Its name or id in the world.
                      type: string
                    data:
                      description: What its type needs to remember.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    traits:
                      properties:
                        holdsData:
                          description: 'Never replaced without `recreate: true`.'
                          type: boolean
                        mayHoldData:
                          description: 'A custom resource: it counts as holding data unless an edit or
                            a mark replaces it.'
                          type: boolean
                        dataByName:
                          description: Only a successor of the same name finds its data again, as with
                            a StatefulSet.
                          type: boolean
                        lasting:
                          description: A generated value that data may depend on. Marking its nested stack
                            does not replace it.
                          type: boolean
                        disposable:
                          description: 'Deleted and made again under the same name unless `recreate: false`.'
                          type: boolean
                        composite:
                          description: 'A nested stack: its members are replaced, never the whole.'
                          type: boolean
                        patient:
                          description: Its work, such as a provider's request, must end before a newer
                            order is taken.
                          type: boolean
                        verifies:
                          description: 'A check: an answer to `verify` ends the work on it.'
                          type: boolean
                        transient:
                          description: Only the record of a run, as of a chart's hook. Removing it changes
                            nothing.
                          type: boolean
                        attempts:
                          description: Tries in all, unless the resource says otherwise.
                          type: integer
                      type: object
                      description: How it may be replaced.
                    requires:
                      description: The resources that it may be using; it is deleted before them.
                      items:
                        type: string
                      type: array
                    lingering:
                      description: 'For a nested stack: earlier dependencies, which its members may use
                        until cleanup.'
                      items:
                        type: string
                      type: array
                    createdIn:
                      description: The epoch in which it was made.
                      type: integer
                    changedIn:
                      description: The last later epoch in which it was updated or made again; for a check,
                        in which it ran.
                      type: integer
                    usedThrough:
                      description: The last epoch in which it was current. It uses no instance that was
                        made later.
                      type: integer
                    replaces:
                      type: integer
                      description: The incarnation of its predecessor, until this instance is accepted.
                    owed:
                      description: The hooks that follow its last change and have yet to be passed.
                      items:
                        enum:
                        - pre-create
                        - post-create
                        - pre-update
                        - post-update
                        - pre-delete
                        - post-delete
                        - verify
                        type: string
                      type: array
                    applied:
                      description: Its latest definition has been sent to the API server or the provider.
                      type: boolean
                    completed:
                      description: It has been ready and accepted at least once.
                      type: boolean
                    suspect:
                      description: Its state is uncertain, as after an interrupted action, so it is observed
                        before use.
                      type: boolean
                    deleted:
                      description: Its deletion is done, and only `post-delete` has yet to be passed.
                      type: boolean
                    condemned:
                      description: It was replaced as unhealthy or rejected, so a rollback does not return
                        to it.
                      type: boolean
                    suspended:
                      description: It is, or may be, suspended.
                      type: boolean
                    retain:
                      description: Release it instead of deleting it.
                      type: boolean
                    adopted:
                      description: It existed before the stack took it over.
                      type: boolean
                    durable:
                      description: '`data` cannot be observed again, so it is copied to an annotation.'
                      type: boolean
                    finished:
                      description: It ran to its end, like a Job, and that result stands even when it
                        is gone.
                      type: boolean
                    uncommitted:
                      description: A nested stack that has yet to clean up.
                      type: boolean
                    unpassed:
                      description: 'For a check: the digest of its last run, unless that has passed.'
                      type: string
                    movedFrom:
                      description: Where it has been before, oldest first. Generated names derive from
                        the first.
                      items:
                        properties:
                          resource:
                            description: The StackResource's name.
                            type: string
                          incarnation:
                            description: Which of its instances.
                            type: integer
                        required:
                        - resource
                        - incarnation
                        type: object
                      type: array
                    arriving:
                      description: It is moving here, and its type has yet to take it over from the last
                        of `movedFrom`.
                      type: boolean
                    movedAway:
                      description: Another resource is to take it over, so an update releases it instead
                        of deleting it.
                      type: boolean
                  required:
                  - incarnation
                  - identity
                  - definition
                  type: object
                type: array
              former:
                type: array
                description: Predecessors that were deleted to free their name, kept for a rollback.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
              incarnations:
                description: The next instance's number.
                type: integer
              format:
                description: The version of this status's layout.
                type: integer
              state:
                description: ACTION_STATUS, such as CREATE_IN_PROGRESS, UPDATE_FAILED or ROLLBACK_COMPLETE.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                type: integer
              conditions:
                description: Ready is always present, Degraded once a Stack is ready, and the others once
                  true.
                items:
                  properties:
                    type:
                      description: Ready, Reconciling, Stalled, HookPending, ApprovalPending, Degraded
                        or Paused.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    reason:
                      description: Why, as one CamelCase word.
                      type: string
                    message:
                      description: Why, for a person.
                      type: string
                    observedGeneration:
                      description: The generation that this condition describes.
                      type: integer
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
              sequence:
                description: The number of the last Event about this object.
                type: integer
              receipt:
                type: object
                description: The last signals taken, so that none acts twice.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
              traversal:
                properties:
                  id:
                    description: The id of the traversal that last gave an order.
                    type: string
                required:
                - id
                type: object
                description: The traversal that last gave an order.
              physicalId:
                description: The current thing's name or id.
                type: string
              attempts:
                description: Tries made for the last order.
                type: integer
              pendingHook:
                properties:
                  name:
                    enum:
                    - pre-create
                    - post-create
                    - pre-update
                    - post-update
                    - pre-delete
                    - post-delete
                    - verify
                    type: string
                    description: The hook that waits.
                  token:
                    description: Approves or rejects this one wait.
                    type: string
                  since:
                    description: When the wait began.
                    format: date-time
                    type: string
                  physicalId:
                    description: The thing that the hook is about.
                    type: string
                required:
                - name
                - token
                - since
                type: object
                description: The hook that waits for `hearth.dev/approve` or `hearth.dev/reject`.
              request:
                type: object
                description: The request that a provider is to answer with `hearth.dev/reply`.
                x-kubernetes-preserve-unknown-fields: true
              order:
                description: The serial of the last order taken up. This status records all that it may
                  have made.
                type: integer
              work:
                type: object
                description: The work under way.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
              result:
                type: object
                description: How the last order ended.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
              mark:
                type: string
                description: The reason for which it is marked unhealthy.
              answers:
                description: The answers to the hooks of the last order.
                items:
                  properties:
                    user:
                      description: Who gave it, as the API server authenticated them. Empty if that is
                        not known.
                      type: string
                    verdict:
                      enum:
                      - approve
                      - reject
                      - pass
                      - fail
                      type: string
                      description: approve or reject; for a check's own result, pass or fail.
                    subject:
                      description: The digest of a plan, or a StackResource and its hook.
                      type: string
                    time:
                      description: When it was given.
                      format: date-time
                      type: string
                    reason:
                      description: What its author added.
                      type: string
                  required:
                  - verdict
                  - subject
                  - time
                  type: object
                type: array
              measurements:
                description: 'For a check: the last 10 of its latest run.'
                items:
                  properties:
                    number:
                      description: 1, 2, ... in each run of the check.
                      type: integer
                    time:
                      description: When it was taken.
                      format: date-time
                      type: string
                    finding:
                      enum:
                      - Passed
                      - Failed
                      - Error
                      type: string
                      description: Passed, Failed, or Error if there was nothing to judge.
                    value:
                      description: What was measured.
                      type: string
                    message:
                      description: 'Why it did not pass: the condition, and a response''s body or the
                        end of a log.'
                      type: string
                  required:
                  - number
                  - time
                  - finding
                  type: object
                type: array
              symptom:
                properties:
                  ailment:
                    description: Drifted, NotReady, Unobserved or ReconcileFailed.
                    enum:
                    - MarkedUnhealthy
                    - Drifted
                    - NotReady
                    - ReconcileFailed
                    - Unobserved
                    type: string
                  message:
                    description: What was seen.
                    type: string
                required:
                - ailment
                - message
                type: object
                description: What is wrong with it between traversals.
              lastDrift:
                type: object
                description: The last drift, repaired or not. It is only recorded for a Notifier.
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-map-type: atomic
            type: object
            description: What the resource is now.
            default:
              observedGeneration: -1
            x-kubernetes-map-type: atomic
    subresources:
      status: {}
  - name: create
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        type: object
        description: For Hearth's operator alone. Use hearth.dev/v1alpha1.
        required:
        - spec
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-map-type: atomic
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-map-type: atomic
        x-kubernetes-validations:
        - rule: self.kind != oldSelf.kind
          message: use hearth.dev/v1alpha1 to change a StackResource
