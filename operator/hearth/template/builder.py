"""Builds one Template, from a document or from a group's description, without looking deeper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hearth.template import groups
from hearth.template.attributes import output_name
from hearth.template.children import Nesting
from hearth.template.definitions import Resource, ResourceReader
from hearth.template.expressions import UNDECIDED, Constant, Expression, Inherited, ListOf
from hearth.template.library import Kind
from hearth.template.parameters import (
    Parameter,
    ParameterBinder,
    Supplied,
    check_parameter_groups,
)
from hearth.template.parser import Parser, Uses
from hearth.template.problems import Path, Report, describe, quote
from hearth.template.sandbox import Meter
from hearth.template.template import Template
from hearth.template.values import UNKNOWN, Mask, has_unknown, mask_at
from hearth.template.versions import VERSIONS, Version

_SECTIONS = (
    *("heat_template_version", "description", "parameter_groups"),
    *("parameters", "conditions", "resources", "outputs"),
)


@dataclass(frozen=True)
class Identity:
    """The values of the pseudo-parameters. A child's are UNKNOWN while its parent compiles."""

    stack_name: Any
    stack_id: Any
    namespace: str

    def parameters(self) -> dict[str, Parameter]:
        values = {
            "OS::stack_name": self.stack_name,
            "OS::stack_id": self.stack_id,
            "OS::project_id": self.namespace,
        }
        return {
            name: Parameter(value, size=len(str(value)), partly_unknown=value is UNKNOWN)
            for name, value in values.items()
        }


@dataclass(frozen=True)
class Arguments:
    """What a template is given by whoever uses it."""

    sources: list[Supplied]
    hidden: Callable[[str], bool]
    required: bool = True
    caller: Report | None = None
    facade: Mapping[str, Any] | None = None
    facade_mask: Mask = False
    requests: Sequence[Sequence[Any]] = ()


@dataclass(frozen=True)
class Built:
    template: Template
    resources: Mapping[str, Resource]
    report: Report
    # For a group: members left out of a sample.
    omitted: int = 0


@dataclass
class Builder:
    nesting: Nesting
    identity: Identity
    report: Report
    meter: Meter
    offline: bool = False
    _parameters: dict[str, Parameter] = field(default_factory=dict)

    def from_document(self, document: Mapping[str, Any], arguments: Arguments) -> Built:
        report = self.report
        version = self._read_version(document)
        report.check_keys((), document, _SECTIONS, "section")
        binder = ParameterBinder(
            version,
            arguments.sources,
            arguments.hidden,
            arguments.required,
            report,
            arguments.caller,
            self.meter,
        )
        self._parameters = binder.bind(document.get("parameters"))
        check_parameter_groups(document.get("parameter_groups"), self._parameters, report)
        parser = self._parser(version)
        parser.facade, parser.facade_mask = arguments.facade, arguments.facade_mask
        parser.conditions = report.mapping(("conditions",), document.get("conditions"))
        if parser.conditions and version < Version.NEWTON:
            report.error(("conditions",), f"needs heat_template_version {Version.NEWTON} or later")
        for name in parser.conditions:
            parser.decide_named(name)
        resources = ResourceReader(parser, self.nesting.environment).read(document.get("resources"))
        parser.uses = Uses()
        outputs = {
            name: _read_output(parser, body, ("outputs", name))
            for name, body in report.mapping(("outputs",), document.get("outputs")).items()
        }
        if arguments.caller:
            parser.report = arguments.caller
        for request in arguments.requests:
            outputs[output_name(list(request))] = ListOf([_export(parser, request[1], request[2:])])
        return Built(self._template(parser, resources, outputs), resources, report)

    def from_group(self, child: Mapping[str, Any], sample: int | None = None) -> Built:
        """With `sample`, only that many members and the last, which is enough to validate."""
        if "removed" not in child and ("count" not in child or child["kind"] == Kind.GROUP):
            child, _ = groups.settle_group(child, None)
        parser = self._parser(Version.WALLABY)
        if child["kind"] == Kind.CHAIN:
            members, count = _chain_members(child), None
        else:
            members, count = self._group_members(child, sample)
        resources = ResourceReader(parser, self.nesting.environment).read(members)
        parser.uses = Uses()
        settled = not has_unknown([child.get(key) for key in ("count", "types", "remove")])
        outputs: dict[str, Expression] = {}
        for request in child.get("requests", ()):
            expression: Expression
            if request[0] == "each":
                pairs = ([Constant(name), _export(parser, name, request[1:])] for name in members)
                expression = ListOf([ListOf(pair) for pair in pairs])
            elif request[0] != "one":
                expression = Constant(child["removed"] if request[0] == "removed" else count)
            elif request[1] in members:
                expression = ListOf([_export(parser, request[1], request[2:])])
            elif settled:
                continue
            outputs[output_name(request)] = expression if settled else UNDECIDED
        template = self._template(parser, resources, outputs)
        template.rolling = groups.read_rolling(child)
        omitted = count - len(members) if isinstance(count, int) else 0
        return Built(template, resources, self.report, omitted)

    def _group_members(
        self, child: Mapping[str, Any], sample: int | None
    ) -> tuple[dict[str, Any], Any]:
        count, definition = child["count"], child["definition"]
        if definition is UNKNOWN or definition.get("type") is UNKNOWN:
            return {}, count
        names = groups.member_names(child, 0 if count is UNKNOWN else count)
        if sample is not None:
            if not names and (count is UNKNOWN or child["kind"] == Kind.SCALING):
                names = ["0"]
            singled_out = self.nesting.environment.resources
            rest = [name for name in names[sample:-1] if name in singled_out]
            names = list(dict.fromkeys((*names[:sample], *rest, *names[-1:])))
        mask = mask_at(child.get("hidden", False), "definition")
        variable = child.get("index_var")
        shared = {}
        for key, value in definition.items():
            path = ("resources", names[0] if names else "0", key)
            if key in ("depends_on", "condition"):
                self.report.error(path, "does not apply to a member", "put it on the group")
            elif key == "type":
                shared[key] = value
            else:
                # Members are often defined by merging mappings, which makes every key sensitive
                # if one is. Only what holds data is treated so.
                holds_data = key in ("properties", "metadata", "external_id")
                inner = mask_at(mask, key) if holds_data or mask is not True else False
                shared[key] = Inherited(value, inner, path)
        members = {name: dict(shared) for name in names}
        if variable is not None and "properties" in definition:
            for name, member in members.items():
                path = ("resources", name, "properties")
                inherited = Inherited(
                    definition["properties"], mask_at(mask, "properties"), path, variable, name
                )
                member["properties"] = UNDECIDED if variable is UNKNOWN else inherited
        return members, count

    def _read_version(self, document: Mapping[str, Any]) -> Version:
        path = ("heat_template_version",)
        written = document.get("heat_template_version")
        # A YAML reader that knows dates turns an unquoted version into a timestamp.
        text = str(written).removesuffix("T00:00:00Z")
        if text in VERSIONS:
            return VERSIONS[text]
        if written is None:
            hint = f"add heat_template_version: {Version.WALLABY}"
            self.report.error(path, "a template must state its version", hint)
        else:
            hint = f"the latest is {Version.WALLABY}; the others are " + ", ".join(
                list(Version)[:-1]
            )
            self.report.error(path, f"unknown version {quote(written)}", hint)
        return Version.WALLABY

    def _parser(self, version: Version) -> Parser:
        parameters = self.identity.parameters() | self._parameters
        library = self.nesting.library
        return Parser(version, parameters, library, self.report, self.meter, self.offline)

    def _template(
        self, parser: Parser, resources: dict[str, Resource], outputs: dict[str, Expression]
    ) -> Template:
        return Template(
            nodes={name: resource.node for name, resource in resources.items()},
            output_reads=frozenset(parser.uses.reads),
            outputs_heavy=parser.uses.heavy or parser.uses.references > 200,
            _resources=resources,
            _outputs=outputs,
            _parameters=self._parameters,
            _requests=parser.requests,
            _nesting=self.nesting,
            _locate=self.report.locate,
            _concealed=self.report.concealed and bool(parser.facade is not None),
            _tenant=self.identity.namespace,
        )


def _chain_members(child: Mapping[str, Any]) -> dict[str, Any]:
    if has_unknown(child["types"]):
        return {}
    mask = mask_at(child.get("hidden", False), "properties")
    return {
        str(index): {
            "type": name,
            "properties": Inherited(child["properties"], mask, ("resources", str(index))),
            "depends_on": [str(index - 1)] if index and child["concurrent"] is not True else [],
        }
        for index, name in enumerate(child["types"])
    }


def _export(parser: Parser, name: str, steps: Sequence[Any]) -> Expression:
    if not steps:
        return parser.reference(name, ())
    return parser.attribute(name, [Constant(step) for step in steps], ())


def _read_output(parser: Parser, body: Any, path: Path) -> Expression:
    if not isinstance(body, dict):
        message = f"must be a mapping with a value, not {describe(body)}"
        parser.report.error(path, message, "write {value: ...}")
        return UNDECIDED
    keys = ("value", "description", *(("condition",) if parser.version >= Version.NEWTON else ()))
    parser.report.check_keys(path, body, keys)
    if "value" not in body and body.keys() <= set(keys):
        parser.report.error(path, "an output needs a value")
    enabled = parser.decide(body.get("condition"), (*path, "condition"))
    if enabled is UNKNOWN:
        with parser.undecided():
            parser.evaluate_now(parser.parse(body.get("value"), (*path, "value")))
        return UNDECIDED
    return parser.parse(body.get("value"), (*path, "value")) if enabled else Constant(None)
