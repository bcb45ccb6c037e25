"""`Kubernetes::Object`."""
