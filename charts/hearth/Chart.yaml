apiVersion: v2
name: hearth
description: A Kubernetes operator that converges graphs of resources, safely
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is v1 from here on.
kubeVersion: ">=1.30.0-0"
