"""The files and the types that a stack and all its nested stacks draw on."""

import enum
import functools
import hashlib
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hearth.template import builtin, limits, published
from hearth.template.crd_schemas import load_packed
from hearth.template.parameters import is_hidden
from hearth.template.problems import OverBudget, Problem, TemplateError
from hearth.template.reading import weight_of
from hearth.template.releases.schema import RELEASE
from hearth.template.schemas import TypeSchema

_TEMPLATE_SUFFIXES = (".yaml", ".yml", ".template", ".json")

# Every member of a group compiles the same file and holds on to it, each in a Template of its own.
_IN_USE = weakref.WeakValueDictionary[tuple[str, str | None], dict[str, Any]]()


class Kind(enum.StrEnum):
    """How a resource runs. All but PLAIN are child stacks."""

    PLAIN = "plain"
    TEMPLATE = "template"
    STACK = "stack"
    GROUP = "group"
    CHAIN = "chain"
    SCALING = "scaling"
    RELEASE = "release"


_KINDS = {
    builtin.STACK: Kind.STACK,
    builtin.RESOURCE_GROUP: Kind.GROUP,
    builtin.RESOURCE_CHAIN: Kind.CHAIN,
    builtin.SCALING_GROUP: Kind.SCALING,
    RELEASE: Kind.RELEASE,
}
GROUP_KINDS = (Kind.GROUP, Kind.CHAIN, Kind.SCALING)
# The property that holds the definition of a group's members.
MEMBER_PROPERTY = {Kind.GROUP: "resource_def", Kind.SCALING: "resource"}


@dataclass(frozen=True)
class ResolvedType:
    name: str
    kind: Kind
    schema: TypeSchema
    # A nested template's document, which is shared and must not be changed.
    document: Mapping[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def hidden_properties(self) -> frozenset[str]:
        declared = section(self.document, "parameters")
        hidden = [name for name, body in declared.items() if is_hidden(body)]
        schemas = self.schema.properties or {}
        return frozenset((*hidden, *(name for name in schemas if schemas[name].sensitive)))


def section(document: Any, name: str) -> Mapping[str, Any]:
    """A mapping inside a document that has not been validated."""
    value = document.get(name) if isinstance(document, Mapping) else None
    return value if isinstance(value, Mapping) else {}


class Library:
    def __init__(
        self,
        files: Mapping[str, str],
        hidden_files: frozenset[str],
        remote_types: Mapping[str, TypeSchema],
        scope: str = "",
    ) -> None:
        """`scope` is the type name of the published version whose files these are, if any."""
        self.files, self.scope = files, scope
        self._scopes = {scope: self}
        self.hidden_files = hidden_files
        self.schemas = {**remote_types, **builtin.BUILTIN_TYPES}
        self.footprints: dict[Any, Any] = {}
        self._documents: dict[tuple[str, str | None], dict[str, Any] | list[Problem]] = {}
        self._types: dict[str, ResolvedType] = {}
        self._digests: dict[str, str] = {}
        self._weight = 0

    def within(self, scope: str) -> "Library":
        """A nested published version has files of its own, whose names clash with no others."""
        if scope not in self._scopes:
            files = published.files_of(scope, self.files)
            self._scopes[scope] = Library(files, frozenset(), self.schemas, scope)
        return self._scopes[scope]

    def has_type(self, name: str) -> bool:
        return name in self.schemas or name in self.files

    def looks_like_file(self, name: str) -> bool:
        return name.endswith(_TEMPLATE_SUFFIXES) or "://" in name

    def type(self, name: str) -> ResolvedType:
        """The type that `has_type` found. Raises TemplateError for a file that cannot be read."""
        if name not in self._types:
            if name in self.schemas:
                found = ResolvedType(name, _KINDS.get(name, Kind.PLAIN), self.schemas[name])
            else:
                document = self.document(name)
                outputs = frozenset(section(document, "outputs"))
                found = ResolvedType(name, Kind.TEMPLATE, TypeSchema(None, outputs), document)
            self._types[name] = found
        return self._types[name]

    def document(self, name: str) -> dict[str, Any]:
        if name not in self.files:
            raise TemplateError([Problem("", "the file is not among the stack's files", name)])
        return self.parse(self.files[name], name)

    def parse(self, text: str, name: str | None) -> dict[str, Any]:
        if (text, name) not in self._documents:
            try:
                document = _IN_USE.get((text, name)) or load_packed(text, name)
                self._documents[text, name] = _IN_USE.setdefault((text, name), document)
            except TemplateError as error:
                self._documents[text, name] = error.problems
            self._weight += weight_of(self._documents[text, name])
            if self._weight > limits.PARSED_BYTES:
                raise OverBudget("the nested templates hold too many values in all")
        result = self._documents[text, name]
        if isinstance(result, list):
            raise TemplateError(result)
        return result

    @functools.cached_property
    def names_by_content(self) -> Mapping[str, str]:
        return {self.files[name]: name for name in sorted(self.files, reverse=True)}

    def digest(self, name: str) -> str:
        if name not in self._digests:
            content = f"{name in self.hidden_files}:{self.files[name]}"
            self._digests[name] = hashlib.sha256(content.encode()).hexdigest()
        return self._digests[name]
