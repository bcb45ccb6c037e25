{{- if .Values.admission.enabled }}
{{- $name := include "hearth.name" . }}
{{- $operator := include "hearth.user" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-records
  labels: {{- include "hearth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [hearth.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [stacks, stackresources, stacks/status, stackresources/status, notifiers/status]
  matchConditions: {{- include "hearth.notExempt" . | nindent 4 }}
  variables:
    # Only StackResources and child Stacks have a dot in their name.
    - name: record
      expression: request.resource.resource == 'stackresources' || object.metadata.name.contains('.')
    - name: edit
      expression: variables.record && request.operation == 'UPDATE'
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: written
      expression: >-
        variables.after.filter(key, !(key in variables.before) || variables.before[key] != variables.after[key])
    - name: touched
      expression: variables.written + variables.before.filter(key, !(key in variables.after))
    - name: rights
      expression: >-
        authorizer.group('hearth.dev').resource(request.resource.resource)
        .namespace(request.namespace).name(request.name)
  validations:
    - expression: request.?subResource.orValue('') == ''
      reason: Forbidden
      message: only Hearth's operator writes a status
    - expression: "!variables.record || request.operation != 'CREATE'"
      reason: Forbidden
      message: only Hearth's operator creates a StackResource or a child Stack
    - expression: "!variables.edit || object.spec == oldObject.spec"
      reason: Forbidden
      message: only Hearth's operator changes this spec; edit the root Stack
    - expression: >-
        !variables.edit || ['hearth.dev/stack', 'hearth.dev/shard'].all(key,
        object.metadata.?labels[?key] == oldObject.metadata.?labels[?key])
      reason: Forbidden
      message: the labels hearth.dev/stack and hearth.dev/shard follow the root Stack
    - expression: >-
        !variables.edit || !variables.touched.exists(key,
        key in ['hearth.dev/facts', 'hearth.dev/receipt', 'hearth.dev/ceded',
        'hearth.dev/released', 'hearth.dev/resize'])
      reason: Forbidden
      message: only Hearth's operator writes hearth.dev/facts, receipt, ceded, released and resize
    - expression: >-
        !variables.edit ||
        (object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences) ||
        variables.rights.check('delete').allowed()
      reason: Forbidden
      message: changing its finalizers or owners takes the right to delete it
    {{- if .Values.admission.separateSignals }}
    - expression: >-
        !variables.edit || request.resource.resource != 'stackresources' ||
        !variables.touched.exists(key, key in ['hearth.dev/approve', 'hearth.dev/reject',
        'hearth.dev/hooks', 'hearth.dev/mark-unhealthy']) ||
        variables.rights.check('approve').allowed()
      reason: Forbidden
      message: hooks and marks take the verb `approve` on stackresources
    - expression: >-
        !variables.edit || !('hearth.dev/reply' in variables.touched) ||
        variables.rights.check('reply').allowed()
      reason: Forbidden
      message: a provider's answer takes the verb `reply` on stackresources
    {{- end }}
{{- include "hearth.policyBinding" (dict "root" . "policy" (printf "%s-records" $name) "namespaces" .Values.namespaces) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-own-account
  labels: {{- include "hearth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [hearth.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [stacks, notifiers]
  validations:
    - expression: object.spec.?serviceAccountName.orValue('') != '{{ include "hearth.account" . }}'
      reason: Forbidden
      message: a Stack may not act as the operator's own account, nor may a Notifier
{{- include "hearth.policyBinding" (dict "root" . "policy" (printf "%s-own-account" $name) "namespaces" (list .Release.Namespace)) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-state-secrets
  labels: {{- include "hearth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [secrets]
  matchConditions:
    - name: the-operator
      expression: request.userInfo.username == '{{ $operator }}'
  validations:
    # A Secret's type cannot change.
    - expression: "(request.operation == 'DELETE' ? oldObject : object).type == 'hearth.dev/state'"
      reason: Forbidden
      message: Hearth's operator writes only Secrets of type hearth.dev/state
{{- include "hearth.policyBinding" (dict "root" . "policy" (printf "%s-state-secrets" $name)) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-deletion-protection
  labels: {{- include "hearth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [hearth.dev]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [stacks]
  validations:
    # No one is exempt. A refusal cannot save a namespace that is being deleted, so there the
    # operator holds the Stack instead, and says so in its status.
    - expression: >-
        !oldObject.spec.?deletionProtection.orValue(false) ||
        has(oldObject.metadata.deletionTimestamp) ||
        has(namespaceObject.metadata.deletionTimestamp)
      reason: Forbidden
      message: this Stack has spec.deletionProtection; set that to false to delete it
{{- include "hearth.policyBinding" (dict "root" . "policy" (printf "%s-deletion-protection" $name) "namespaces" .Values.namespaces) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-templates
  labels: {{- include "hearth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [hearth.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [stacktemplates]
  matchConditions:
    - name: the-operator
      expression: request.userInfo.username == '{{ $operator }}'
  validations:
    - expression: object.spec == oldObject.spec
      reason: Forbidden
      message: Hearth's operator does not publish templates
{{- include "hearth.policyBinding" (dict "root" . "policy" (printf "%s-templates" $name)) }}
{{- with .Values.namespaces }}
---
# The namespace controller would delete the operator's RoleBinding together with the Stacks, whose
# finalizers no one could then remove. It goes on with the other kinds, and tries this one again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-rights-go-last
  labels: {{- include "hearth.labels" $ | nindent 4 }}
spec:
  # Without the CRD there is no Stack to wait for.
  failurePolicy: Ignore
  paramKind: {apiVersion: hearth.dev/v1alpha1, kind: Stack}
  matchConstraints:
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [rolebindings]
  matchConditions:
    - name: the-operators-binding
      expression: oldObject.metadata.name == '{{ include "hearth.account" $ }}'
    # As the namespace controller deletes. Deleting it by name, as Helm does, always works.
    - name: with-its-collection
      expression: request.?name.orValue('') == ''
  validations:
    - expression: "false"
      reason: Forbidden
      message: Hearth's operator keeps its rights in this namespace until the Stacks are gone
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-rights-go-last
  labels: {{- include "hearth.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}-rights-go-last
  validationActions: [Deny]
  # The policy runs once for each Stack of the request's namespace, so not at all if there is none.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
{{- end }}
{{- end }}
