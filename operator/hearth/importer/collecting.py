"""Makes a bundle of manifests, without what a server or another tool wrote on them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from hearth.api import names
from hearth.api.base import Json
from hearth.importer import directives, hooks
from hearth.importer.bundle import Bundle, Item, dig, each_in
from hearth.resources.objects.tracking import TRACKING
from hearth.template import Problem, TemplateError, line_of
from hearth.template.values import without_nulls

_SERVER_METADATA = (
    *("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"),
    *("generateName", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_JOB_UID = ("controller-uid", "batch.kubernetes.io/controller-uid")
_BOOKKEEPING = (
    *_JOB_UID,
    *TRACKING,
    *(names.STACK_LABEL, names.NAMESPACE_LABEL, names.OWNER, names.ADOPTED),
    "deployment.kubernetes.io/revision",
    # Copies of the whole manifest, a Secret's data included.
    names.LAST_APPLIED,
    *("kapp.k14s.io/original", "kapp.k14s.io/original-diff", "kapp.k14s.io/original-diff-md5"),
    "objectset.rio.cattle.io/applied",
)
_KIND = re.compile("[A-Z][-A-Za-z0-9]*")


def collect(documents: Iterable[tuple[str, Json]], namespace: str, *, upgrade: bool) -> Bundle:
    """`documents` pairs each manifest with its file. Raises TemplateError with every mistake."""
    bundle, problems = Bundle(), list[Problem]()
    seen: dict[tuple[str, ...], Item] = {}
    advice: list[str] = []
    for file, document in documents:
        if str(document.get("apiVersion")).startswith("kapp.k14s.io/"):
            bundle.notes.append(f"Left out kapp's Config in {file}: its rules have no equivalent.")
            continue
        if mistakes := list(_mistakes(document, file)):
            problems += mistakes
            continue
        metadata = document["metadata"]
        stem = metadata.get("name") or metadata["generateName"]
        home = metadata.get("namespace") or namespace
        item = Item(_cleaned(document), file, line_of(document), home, stem, "uid" in metadata)
        advice += _advice(document)
        if why := _reason_to_skip(item, upgrade):
            bundle.notes.append(f"Left out {item}: {why}.")
            continue
        first = seen.setdefault((item.group, item.kind, home, item.name), item)
        if first is item or not item.name:
            bundle.items += hooks.staged(item, upgrade=upgrade)
            bundle.notes += [*hooks.notes(item), *directives.notes(item)]
        elif first.manifest != item.manifest:
            problems.append(item.problem(f"is also in {first.file}:{first.line}, and differs"))
    if not problems and not bundle.items:
        problems.append(Problem("", " ".join(["there is no manifest to import.", *bundle.notes])))
    if problems:
        raise TemplateError(problems)
    _name_resources(bundle.items)
    bundle.notes += dict.fromkeys(advice)
    return bundle


def _mistakes(document: Json, file: str) -> Iterator[Problem]:
    def problem(path: tuple[str, ...], message: str, hint: str | None = None) -> Problem:
        return Problem(".".join(path), message, file, line_of(document, *path), hint)

    bare = document.get("kind") == "Kustomization" and "metadata" not in document
    if bare or str(document.get("apiVersion")).startswith("kustomize.config.k8s.io/"):
        yield problem((), "this is a kustomization", "pipe in `kustomize build` instead")
        return
    if "apiVersion" not in document and "kind" not in document:
        yield problem((), "this is not a manifest: it has no apiVersion and no kind")
        return
    generated = dig(document, "metadata", "generateName") and not dig(document, "metadata", "name")
    required = [("apiVersion",), ("kind",), ("metadata", "generateName" if generated else "name")]
    for path in (*required, ("metadata", "namespace")):
        value = dig(document, *path)
        if value in (None, "") and path in required:
            yield problem(path, "is missing")
        elif value is not None and not isinstance(value, str):
            yield problem(path, "must be a string", "quote it")
        elif path == ("kind",) and not _KIND.fullmatch(str(value)):
            yield problem(path, "must be ASCII letters and digits, and start with a capital")


def _cleaned(document: Json) -> Json:
    manifest: Json = without_nulls(document)
    manifest.pop("status", None)
    metadata = {k: v for k, v in manifest["metadata"].items() if k not in _SERVER_METADATA}
    for part in ("labels", "annotations"):
        if isinstance(entries := metadata.get(part), dict):
            metadata[part] = {k: v for k, v in entries.items() if k not in _BOOKKEEPING}
            if not metadata[part]:
                del metadata[part]
    spec, exported = manifest.get("spec"), "uid" in manifest["metadata"]
    allocated = manifest["kind"] == "Service" and dig(spec, "clusterIP") != "None"
    if exported and allocated and isinstance(spec, dict):
        manifest["spec"] = {k: v for k, v in spec.items() if k not in ("clusterIP", "clusterIPs")}
    if exported and manifest["kind"] == "Job" and not dig(spec, "manualSelector"):
        _unbind_job(manifest)
    return manifest | {"metadata": metadata}


def _unbind_job(manifest: Json) -> None:
    """The server ties a Job's selector to its UID, and refuses another Job that has the same."""
    for path in (("selector", "matchLabels"), ("template", "metadata", "labels")):
        if isinstance(labels := dig(manifest, "spec", *path), dict):
            for key in _JOB_UID:
                labels.pop(key, None)
    if dig(manifest, "spec", "selector") == {"matchLabels": {}}:
        del manifest["spec"]["selector"]


def _reason_to_skip(item: Item, upgrade: bool) -> str | None:
    for owner in each_in(item.manifest, "metadata", "ownerReferences"):
        if dig(owner, "controller"):
            return f"{owner.get('kind')} {owner.get('name')} makes it"
    return directives.reason_to_skip(item) or hooks.reason_to_skip(item, upgrade=upgrade)


def _advice(document: Json) -> Iterator[str]:
    parts = (document["metadata"].get(part) for part in ("labels", "annotations"))
    marks = {k: v for part in parts if isinstance(part, dict) for k, v in part.items()}
    by_helm = marks.get("app.kubernetes.io/managed-by") == "Helm"
    if by_helm or any(key.startswith(("helm.sh/", "meta.helm.sh/")) for key in marks):
        yield (
            "These come from a chart. A Helm::Release runs the chart itself, with its hooks, lookup"
            " and passwords; `hearth import --helm RELEASE` prints one for an installed release."
        )
    by_argo = any(key.startswith("argocd.argoproj.io/") for key in marks)
    if by_argo and "app.kubernetes.io/instance" in marks:
        yield (
            "The label app.kubernetes.io/instance stays, since selectors use it. If Argo CD tracks"
            " by that label, delete its Application first, with --cascade=false."
        )


def _name_resources(items: list[Item]) -> None:
    """Give each object a resource name that stays the same when the bundle is imported again."""

    def spell(*parts: str) -> str:
        return re.sub("[^a-z0-9]+", "-", "-".join(parts).lower()).strip("-")

    short = {item: spell(item.kind, item.stem) for item in items}
    counts = Counter(short.values())
    longer = {
        item: name if counts[name] == 1 else spell(item.kind, item.namespace, item.stem)
        for item, name in short.items()
    }
    counts = Counter(longer.values())
    for at, (item, name) in enumerate(longer.items()):
        suffix = names.short_hash(item.group, item.kind, item.namespace, item.name or at)
        plain = counts[name] == 1 and len(name) <= 63
        item.resource = name if plain else f"{name[:54].rstrip('-')}-{suffix}"
