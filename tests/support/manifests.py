"""Builders for the resources of a template.

`name` is the object's name; without one it is generated. Any other keyword becomes a key of the
resource, such as `depends_on` or `hooks`. `["properties"]` of a result is the plain manifest.

The builders of workloads take the keywords of `pod_template`, and `spec` to add to their own.
"""

import inspect

IMAGE = "app:1"


def stack(name, resources=None, parameters=None, outputs=None, **spec):
    """A Stack manifest. See `fill_spec` for the arguments."""
    manifest = {
        "apiVersion": "hearth.dev/v1alpha1",
        "kind": "Stack",
        "metadata": {"name": name},
        "spec": {"template": {"heat_template_version": "2021-04-16"}},
    }
    fill_spec(manifest["spec"], resources, parameters, outputs, **spec)
    return manifest


def fill_spec(spec, /, resources=None, parameters=None, outputs=None, values=None, **fields):
    """Set sections of the template, `values` as `spec.parameters`, and other fields of the spec."""
    spec.update(fields)
    if values is not None:
        spec["parameters"] = values
    sections = {"resources": resources, "parameters": parameters, "outputs": outputs}
    for section, content in sections.items():
        if content is not None:
            spec["template"][section] = content


def value(content, **keys):
    return {"type": "OS::Heat::Value", "properties": {"value": content}, **keys}


def kubernetes_object(api_version, kind, body, *, name=None, metadata=None, **keys):
    metadata = {**({"name": name} if name else {}), **(metadata or {})}
    manifest = {"apiVersion": api_version, "kind": kind, **body}
    if metadata:
        manifest["metadata"] = metadata
    return {"type": "Kubernetes::Object", "properties": manifest, **keys}


def config_map(data=None, *, immutable=False, **keys):
    body = {"data": data or {"key": "value"}, **({"immutable": True} if immutable else {})}
    return kubernetes_object("v1", "ConfigMap", body, **keys)


def secret(data=None, *, immutable=False, **keys):
    body = {"stringData": data or {"key": "value"}, **({"immutable": True} if immutable else {})}
    return kubernetes_object("v1", "Secret", body, **keys)


def service(*, app="app", port=80, type="ClusterIP", spec=None, **keys):
    own = {"type": type, "selector": {"app": app}, "ports": [{"port": port}]}
    return kubernetes_object("v1", "Service", {"spec": {**own, **(spec or {})}}, **keys)


def claim(*, size="1Gi", spec=None, **keys):
    body = {"spec": {**_claim_spec(size), **(spec or {})}}
    return kubernetes_object("v1", "PersistentVolumeClaim", body, **keys)


def deployment(*, replicas=1, spec=None, **keys):
    return _replicated("Deployment", replicas, spec or {}, keys)


def stateful_set(*, replicas=1, storage=None, spec=None, **keys):
    """`storage` is the size of a claim template named `data`."""
    claims = [{"metadata": {"name": "data"}, "spec": _claim_spec(storage)}]
    own = {"volumeClaimTemplates": claims} if storage else {}
    return _replicated("StatefulSet", replicas, {**own, **(spec or {})}, keys)


def job(*, restart_policy="Never", spec=None, **keys):
    """Its first failed Pod fails it."""
    template = _take_template(keys, app="job", restart_policy=restart_policy)
    body = {"spec": {"backoffLimit": 0, "template": template, **(spec or {})}}
    return kubernetes_object("batch/v1", "Job", body, **keys)


def pod(*, spec=None, metadata=None, **keys):
    template = _take_template(keys, app="pod")
    body = {"spec": {**template["spec"], **(spec or {})}}
    metadata = {**template["metadata"], **(metadata or {})}
    return kubernetes_object("v1", "Pod", body, metadata=metadata, **keys)


def pod_template(
    *,
    app="app",
    image=IMAGE,
    env=None,
    config=None,
    secret=None,
    claim=None,
    delay=None,
    waiting=None,
    exit_code=None,
    restart_policy=None,
):
    """`config`, `secret` and `claim` name what it needs; the next three instruct the stand-in."""
    container = {"name": "main", "image": image}
    spec = {"containers": [container]}
    if env:
        container["env"] = [{"name": key, "value": content} for key, content in env.items()]
    for field, name in ("configMapRef", config), ("secretRef", secret):
        if name:
            container.setdefault("envFrom", []).append({field: {"name": name}})
    if claim:
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        container["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    if restart_policy:
        spec["restartPolicy"] = restart_policy
    metadata = {"labels": {"app": app}}
    for key, told in ("delay", delay), ("waiting", waiting), ("exit-code", exit_code):
        if told is not None:
            text = told if isinstance(told, dict) else str(told)  # A mapping is a function.
            metadata.setdefault("annotations", {})[f"local.hearth.dev/{key}"] = text
    return {"metadata": metadata, "spec": spec}


def _take_template(keys, **defaults):
    """Build a Pod template from, and remove, the keywords that belong to it."""
    own = [key for key in inspect.signature(pod_template).parameters if key in keys]
    return pod_template(**{**defaults, **{key: keys.pop(key) for key in own}})


def _replicated(kind, replicas, spec, keys):
    template = _take_template(keys, app=keys.get("name") or "app")
    selector = {"matchLabels": dict(template["metadata"]["labels"])}
    own = {"replicas": replicas, "selector": selector, "template": template}
    return kubernetes_object("apps/v1", kind, {"spec": {**own, **spec}}, **keys)


def _claim_spec(size):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
