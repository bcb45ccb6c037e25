"""The entry points: compile a stack, and validate everything nested under it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from hearth.template import facades, limits
from hearth.template.builder import Arguments, Builder, Built, Identity
from hearth.template.children import Nesting
from hearth.template.crd_schemas import load_packed
from hearth.template.environment import Environment, read_environment
from hearth.template.expressions import Evaluation, NoLookup
from hearth.template.library import GROUP_KINDS, MEMBER_PROPERTY, Kind, Library
from hearth.template.model import Inputs, Resolved
from hearth.template.parameters import Supplied
from hearth.template.problems import (
    Fault,
    Location,
    OverBudget,
    Path,
    Problem,
    Report,
    TemplateError,
)
from hearth.template.reading import (
    locator,
    refuse_cloudformation,
    warnings_of,
    weight_of,
)
from hearth.template.releases.schema import HOOK, HOOK_SCHEMA
from hearth.template.sandbox import Meter
from hearth.template.schemas import TypeSchema
from hearth.template.template import Template, located
from hearth.template.values import UNKNOWN, check_json, encode, mask_at

_NO_TYPES: Mapping[str, TypeSchema] = MappingProxyType({})


@dataclass(eq=False)
class Outline:
    """All that is known of a template before any resource exists. Of a group it has a sample."""

    template: Template
    resolved: dict[str, Resolved] = field(default_factory=dict)
    children: "dict[str, Outline]" = field(default_factory=dict)


def compile_template(
    inputs: Inputs,
    *,
    remote_types: Mapping[str, TypeSchema] = _NO_TYPES,
    require_parameters: bool = True,
) -> Template:
    """Compile a root stack, or raise TemplateError with every problem in it and under it.

    Without `require_parameters`, a parameter that has no value is UNKNOWN and not an error.
    """
    return _compile(inputs, remote_types, require_parameters, outlining=False).template


def outline(inputs: Inputs, remote_types: Mapping[str, TypeSchema]) -> Outline:
    """Compile without requiring parameters, and keep what was resolved on the way."""
    return _compile(inputs, remote_types, False, outlining=True)


def _compile(
    inputs: Inputs,
    remote_types: Mapping[str, TypeSchema],
    require_parameters: bool,
    *,
    outlining: bool,
) -> Outline:
    report = Report()
    document = _read_inputs(inputs, report)
    report = report.at(locator(document, inputs.file))
    report.add_warnings(warnings_of(document))
    settings = report.at(locator(inputs.environment, prefix=("environment",)))
    environment = read_environment(inputs.environment, settings)
    given = settings.mapping(("parameters",), inputs.environment.get("parameters"))

    def source(values: Mapping[str, Any], *prefix: str, strict: bool = True) -> Supplied:
        own = locator(values, prefix=prefix)

        def locate(path: Path) -> Location:
            # A value with no line of its own is shown at the parameter's declaration.
            found = own(path)
            if found.line:
                return found
            return report.locate(("parameters", *path))._replace(path=found.path)

        return Supplied(values, report.at(locate), strict)

    sources = [
        source(inputs.parameters, "parameters", strict=inputs.strict_parameters),
        source(inputs.sourced, "parameters", strict=False),
        source(given, "environment", "parameters"),
        source(environment.parameter_defaults, "environment", "parameter_defaults", strict=False),
    ]
    arguments = Arguments(sources, inputs.hidden_parameters.__contains__, require_parameters)
    library = Library(inputs.files, inputs.hidden_files, remote_types)
    validator = _Validator(
        library, Meter(inputs.namespace), not require_parameters, outlining, inputs.check_facades
    )
    identity = Identity(inputs.stack_name, inputs.stack_id, inputs.namespace)
    nesting = Nesting(library, environment, 0)
    with report.explaining(), located(report, ()):
        builder = Builder(nesting, identity, report, validator.meter, validator.offline)
        return validator.finish(builder.from_document(document, arguments))
    raise TemplateError(report.errors)


def compile_child(
    child: Mapping[str, Any],
    *,
    files: Mapping[str, str],
    hidden_files: frozenset[str],
    stack_name: str,
    stack_id: str,
    namespace: str,
    remote_types: Mapping[str, TypeSchema] = _NO_TYPES,
) -> Template:
    """Compile the child stack that a nested node resolved to. `files` are the root's."""
    report = Report()
    if child.get("kind") == Kind.RELEASE:
        remote_types = {HOOK: HOOK_SCHEMA}
    validator = _Validator(Library(files, frozenset(hidden_files), remote_types), Meter(namespace))
    with report.explaining(), located(report, ()):
        identity = Identity(stack_name, stack_id, namespace)
        if "kind" in child and (built := validator.build_child(child, identity, report)):
            return validator.finish(built).template
        report.finish()
        report.error((), "the nested template is not known yet")
    raise TemplateError(report.errors)


def _read_inputs(inputs: Inputs, report: Report) -> Mapping[str, Any]:
    size = 0
    for name in ("template", "parameters", "sourced", "environment", "files"):
        value = getattr(inputs, name)
        try:
            if not isinstance(value, Mapping) and not (name == "template" and type(value) is str):
                raise Fault("must be a mapping")
            size += check_json(value if isinstance(value, str | dict) else dict(value))
            if name == "files" and not all(isinstance(text, str) for text in inputs.files.values()):
                raise Fault("every file must be text")
        except Fault as fault:
            # Below a parameter's name, even keys may be part of a hidden value.
            fault.path = fault.path if name == "template" else fault.path[:1]
            prefix = () if name == "template" and fault.path else (name,)
            report.at(locator(value, prefix=prefix)).fault((), fault)
    if size > limits.DEFINITION_BYTES:
        megabytes = limits.DEFINITION_BYTES // limits.MEBIBYTE
        report.error(("template",), f"the template and its files are over {megabytes} MiB")
    report.finish()
    if isinstance(inputs.template, str):
        return load_packed(inputs.template, inputs.file)
    refuse_cloudformation(inputs.template, inputs.file)
    return inputs.template


@dataclass
class _Validator:
    """Resolves all that can be resolved without any resource, through every level of nesting."""

    library: Library
    meter: Meter
    offline: bool = False
    # Without this, what has been resolved is let go at once, since it may be large.
    outlining: bool = False
    check_facades: bool = False
    _total: int = 0
    # The size of each distinct child that has been validated.
    _sizes: dict[bytes, tuple[int, Outline | None]] = field(default_factory=dict)
    _ancestors: list[bytes] = field(default_factory=list)

    def finish(self, built: Built) -> Outline:
        built.template.size, found = self._validate(built)
        built.report.finish()
        built.template.warnings = tuple(built.report.warnings)
        return found

    def build_child(
        self,
        child: Mapping[str, Any],
        identity: Identity,
        caller: Report,
        *,
        sample_only: bool = False,
    ) -> Built | None:
        """`caller` locates paths relative to the resource that this child is."""
        if child["depth"] > limits.NESTING_DEPTH:
            caller.fault((), OverBudget(f"stacks are nested over {limits.NESTING_DEPTH} deep"))
        environment = Environment(**child["environment"])
        library = self.library.within(child.get("scope", ""))
        nesting = Nesting(library, environment, child["depth"])
        hidden = child.get("hidden", False)
        if child["kind"] in GROUP_KINDS:
            report = _member_report(child, caller)
            builder = Builder(nesting, identity, report, self.meter, self.offline)
            return builder.from_group(child, sample_only=sample_only)
        if child["kind"] == Kind.RELEASE:
            builder = Builder(nesting, identity, caller, self.meter, self.offline)
            try:
                return builder.from_release(child) if "rendering" in child else None
            except Fault as fault:  # It names only objects, and is no secret.
                caller.fault((), fault)
                return None
        file = child.get("file")
        if child.get("text") is UNKNOWN or child["parameters"] is UNKNOWN:
            return None
        try:
            document = library.document(file) if file else self._inline(child["text"], caller)
        except TemplateError as error:
            caller.errors.update(dict.fromkeys(error.problems))
            return None
        self.meter.spend(weight_of(document))
        concealed = file in library.hidden_files or bool(mask_at(hidden, "template"))
        report = caller.at(locator(document, file), concealed=concealed)
        if file:
            caller.add_warnings(warnings_of(document))
        else:
            for each in warnings_of(document):
                caller.warn(("properties", "template"), _in_text(each), each.suggestion)
            # Text that was built from a secret can have it anywhere, in keys too.
            inline = ("properties", "template")
            report.locate = lambda path: caller.locate(inline if concealed else inline + path)
        prefix = ("properties", "parameters") if child["kind"] == Kind.STACK else ("properties",)
        # When all of the parameters are one sensitive value, their names are part of it.
        opaque = mask_at(hidden, "parameters") is True
        passed = caller.at(lambda path: caller.locate(prefix if opaque else prefix + path))
        defaults = caller.at(lambda path: Location(("environment", "parameter_defaults", *path)))
        arguments = Arguments(
            [
                Supplied(child["parameters"], passed),
                Supplied(environment.parameter_defaults, defaults, strict=False),
            ],
            lambda name: bool(mask_at(hidden, "parameters", name)),
            caller=passed,
            facade=child.get("facade", {}),
            facade_mask=mask_at(hidden, "facade"),
            requests=child.get("requests", ()),
        )
        builder = Builder(nesting, identity, report, self.meter, self.offline)
        return builder.from_document(document, arguments)

    def _inline(self, text: str, caller: Report) -> Mapping[str, Any]:
        try:
            return self.library.parse(text, None)
        except TemplateError as error:
            for problem in error.problems:
                caller.error(("properties", "template"), _in_text(problem), problem.suggestion)
            raise TemplateError([]) from None

    def _validate(self, built: Built, uncertain: bool = False) -> tuple[int, Outline]:
        """The number of resources. `uncertain` says that this stack may never come to exist."""
        size = last = 0
        found = Outline(built.template)
        for name in built.sample:
            resource = built.resources[name]
            lenient = resource.node.undecided and not self.offline
            report = built.report.lenient() if lenient else built.report
            self._count(1, report, ("resources", name))
            if self.check_facades:
                for misfit in facades.misfits(resource, built.template.nesting):
                    report.error(("resources", name, "type"), misfit)
            resolved = built.template.try_resolve(name, Evaluation(NoLookup(), report, self.meter))
            last = 1
            if resolved and self.outlining:
                found.resolved[name] = resolved
            if resolved and resource.node.nested:
                caller = _caller_report(report, name)
                maybe = uncertain or built.hypothetical or resource.node.undecided
                below, child = self._validate_child(resolved.properties, caller, maybe)
                last += below
                if child:
                    found.children[name] = child
            size += last
        if not built.omitted:
            built.template.try_outputs(NoLookup(), built.report, self.meter)
        self._count(built.omitted * last, built.report, ())
        return size + built.omitted * last, found

    def _validate_child(
        self, child: Mapping[str, Any], caller: Report, uncertain: bool
    ) -> tuple[int, Outline | None]:
        encoded = encode(child, canonical=True)
        self.meter.spend(len(encoded))
        key = hashlib.sha256(encoded).digest()
        if (known := self._sizes.get(key)) is not None:
            self._count(known[0], caller, ())
            return known
        essence = encode({**child, "depth": 0}, canonical=True)
        repeats = essence in self._ancestors
        if uncertain and (repeats or child["depth"] > limits.NESTING_DEPTH):
            # If a condition or a count is still unknown, the recursion may yet end.
            return 0, None
        if repeats and "file" in child:
            caller.error(("type",), f"the template {child['file']} nests itself without end")
            return 0, None
        self._ancestors.append(essence)
        identity = Identity(UNKNOWN, UNKNOWN, self.meter.tenant)
        built = self.build_child(child, identity, caller, sample_only=True)
        size, found = self._validate(built, uncertain) if built else (0, None)
        result = size, found if self.outlining else None
        self._ancestors.pop()
        if not uncertain:
            self._sizes[key] = result
        return result

    def _count(self, resources: int, report: Report, path: Path) -> None:
        self.meter.check_time()
        self._total += resources
        if self._total > limits.RESOURCES_PER_ROOT:
            message = f"a stack may have at most {limits.RESOURCES_PER_ROOT:,} resources in all"
            report.fault(path, OverBudget(message))


def _in_text(problem: Problem) -> str:
    """The message for a problem in a template that is a property. Its lines count from there."""
    return f"on its line {problem.line}: {problem.message.replace(' on line ', ' on its line ')}"


def _caller_report(report: Report, name: str) -> Report:
    return report.at(
        lambda path: report.locate(("resources", name, *path)), concealed=report.concealed
    )


def _member_report(child: Mapping[str, Any], caller: Report) -> Report:
    """Problems of members belong to the definition that all of them are made from."""
    hidden = child.get("hidden", False)
    opaque = mask_at(hidden, "definition") is True or bool(mask_at(hidden, "types"))
    concealed = opaque or bool(mask_at(hidden, "definition", "type"))

    def locate(path: Path) -> Location:
        if path[:1] != ("resources",) or len(path) < 2:
            return caller.locate(())
        rest = () if opaque else path[2:]
        if key := MEMBER_PROPERTY.get(child["kind"]):
            return caller.locate(("properties", key, *rest))
        if rest[:1] == ("properties",):
            return caller.locate(("properties", "resource_properties", *rest[1:]))
        return caller.locate(("properties", "resources", int(path[1])))

    return caller.at(locate, concealed=concealed)
