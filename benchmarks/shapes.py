"""The templates and manifests that every contestant is given."""

import json
import random

from tests.support.templates import group


def spec_of(resources, description="", **rest):
    template = {"heat_template_version": "2021-04-16", "resources": resources}
    return {"template": template | {"description": description}, **rest}


def _value(content):
    return {"type": "OS::Heat::Value", "properties": {"value": content}}


def _read(name):
    return {"get_attr": [name, "value"]}


def chain(length):
    links = {f"v{index}": _value(_read(f"v{index - 1}")) for index in range(1, length)}
    return spec_of({"v0": _value("x"), **links})


def diamond(width, seed, description=""):
    """One root, `width` in the middle, one sink. Another seed changes every resource."""
    middle = {f"m{index}": _value(_read("root")) for index in range(width)}
    sink = _value([_read(name) for name in middle])
    return spec_of({"root": _value(seed), **middle, "sink": sink}, description)


def hooked():
    environment = {"resource_registry": {"resources": {"gate": {"hooks": "pre-create"}}}}
    return spec_of({"gate": _value("x")}, environment=environment)


def config_maps(count, *, changed=False, prefix="item"):
    return [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": f"{prefix}-{index}"},
            "data": {"value": "new" if changed and index == count // 2 else str(index)},
        }
        for index in range(count)
    ]


def objects(manifests):
    kind = "Kubernetes::Object"
    return spec_of({m["metadata"]["name"]: {"type": kind, "properties": m} for m in manifests})


def four_kinds(name, value="first"):
    parts = {
        "ConfigMap": {"data": {"value": value}},
        "Secret": {"stringData": {"password": "example"}},
        "Service": {"spec": {"clusterIP": "None"}},
        "ServiceAccount": {},
    }
    return objects(
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": f"{name}-{kind.lower()}"}, **rest}
        for kind, rest in parts.items()
    )


def heavy_yaql(seed):
    """An expression that takes about a quarter of the time that one may."""
    expression = "range(40).select(range(50).select($ * 2).sum()).sum() + $.data"
    return spec_of({"sum": _value({"yaql": {"expression": expression, "data": seed}})})


def long_text(seed):
    """Half a megabyte of YAML, which the operator's own threads have to parse."""
    rows = "".join(f"      - {{row: {n}, seed: {seed}}}\n" for n in range(18_000))
    head = "heat_template_version: 2021-04-16\nresources:\n  table:\n    type: OS::Heat::None\n"
    return {"template": f"{head}    properties:\n      rows:\n{rows}"}


def large_objects(count):
    """ConfigMaps of 600 kB, which compress badly."""
    (manifest,) = config_maps(1, prefix="large%index%")
    manifest["data"]["value"] = random.Random(0).randbytes(300_000).hex()
    return spec_of({"all": group(count, {"type": "Kubernetes::Object", "properties": manifest})})


def nested_stacks(count):
    files = {"member.yaml": json.dumps(chain(1)["template"])}
    return spec_of({"all": group(count, {"type": "member.yaml"})}, files=files)
