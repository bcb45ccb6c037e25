"""Turns template values into expressions, deciding conditions and noting references on the way."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hearth.template import attributes, builtin, limits, misspelling, sandbox, versions
from hearth.template.expressions import (
    LITERAL_HINT,
    OMITTED,
    UNDECIDED,
    Call,
    Constant,
    Evaluation,
    Expression,
    Inherited,
    ListOf,
    MappingOf,
    NoLookup,
    Uses,
    walk,
)
from hearth.template.functions import FUNCTIONS, Signature
from hearth.template.library import Library, ResolvedType
from hearth.template.parameters import Parameter
from hearth.template.problems import Fault, Path, Report, describe, suggest
from hearth.template.reads import Branches, Read
from hearth.template.values import UNKNOWN, Mask, has_unknown, mask_at, memory_of
from hearth.template.versions import Version

_YAQL = Signature("a mapping with expression and data", None, ("expression",), ("data",))
_FACADE = {
    "resource_facade": ("metadata", "deletion_policy", "update_policy"),
    "Fn::ResourceFacade": ("Metadata", "DeletionPolicy", "UpdatePolicy"),
}


@dataclass
class Parser:
    version: Version
    parameters: Mapping[str, Parameter]
    library: Library
    report: Report
    meter: sandbox.Meter
    # Whether parts under a condition that cannot be decided must be valid too.
    offline: bool = False
    facade: Mapping[str, Any] | None = None
    facade_mask: Mask = False
    conditions: Mapping[str, Any] = field(default_factory=dict)
    # The resources that exist; None for one whose type is already reported as wrong.
    targets: dict[str, ResolvedType | None] = field(default_factory=dict)
    disabled: set[str] = field(default_factory=set)
    requests: dict[str, set[attributes.Request]] = field(default_factory=dict)
    uses: Uses = field(default_factory=Uses)
    in_manifest: bool = False
    _in_condition: bool = False
    _decided: dict[str, Any] = field(default_factory=dict)
    _deciding: list[str] = field(default_factory=list)

    def parse(self, value: Any, path: Path) -> Expression:
        """The expression for a value. Where a two-argument `if` leaves nothing, that is null."""
        expression = self._parse(value, path)
        return Constant(None) if expression is OMITTED else expression

    def evaluate_now(self, expression: Expression) -> tuple[Any, bool]:
        """The value as far as it is known before any resource exists, and its sensitivity."""
        if isinstance(expression, Constant):
            return expression.value, False
        evaluation = Evaluation(NoLookup(), self.report, self.meter)
        return expression.evaluate(evaluation), evaluation.sensitive_reads > 0

    def static(self, value: Any, path: Path) -> tuple[Any, bool]:
        """Evaluate a value that may use parameters but no resources."""
        before = self.uses.references
        expression = self.parse(value, path)
        if self.uses.references != before:
            self.report.error(path, "cannot depend on another resource")
        return self.evaluate_now(expression)

    def decide(self, condition: Any, path: Path) -> Any:
        """True, False or UNKNOWN for a condition's name, or for one written in place."""
        return self._truth(*self._evaluate_condition(condition, path), path)

    def decide_named(self, name: str) -> Any:
        path = ("conditions", name)
        if name in self._deciding:
            cycle = " -> ".join((*self._deciding[self._deciding.index(name) :], name))
            self.report.error(path, f"conditions refer to each other in a cycle: {cycle}")
            return UNKNOWN
        if name not in self._decided:
            self._deciding.append(name)
            value, _ = self._evaluate_condition(self.conditions[name], path)
            self._deciding.pop()
            if value is not UNKNOWN and not isinstance(value, bool):
                self.report.error(path, f"a condition must be true or false, not {describe(value)}")
                value = UNKNOWN
            self._decided[name] = value
        return self._decided[name]

    @contextlib.contextmanager
    def undecided(self) -> Iterator[None]:
        """Read a part that a condition may yet switch off."""
        report = self.report
        self.report = report if self.offline else report.lenient()
        try:
            yield
        finally:
            self.report = report

    def reference(self, name: str, path: Path) -> Expression:
        if (target := self._target(name, path)) is None:
            return UNDECIDED
        if attributes.has_own_reference(target):
            self.uses.read(name)
        return Call(
            path, Constant(None), lambda _, state: attributes.read_reference(name, target, state)
        )

    def attribute(self, name: str, steps: list[Expression], path: Path) -> Expression:
        if (target := self._target(name, path)) is None:
            return UNDECIDED
        known: list[Any] = []
        for step in steps:
            value, sensitive = self.evaluate_now(step)
            # A sensitive key stays out of requests, which name the child's outputs.
            if sensitive or not isinstance(value, str | int):
                break
            known.append(value)
        try:
            requests = attributes.plan_read(target, known, len(known) == len(steps))
        except Fault as fault:
            self.report.fault(path, fault)
            return UNDECIDED
        self.requests.setdefault(name, set()).update(requests)
        if target.name != builtin.NONE:
            self.uses.read(name)
        count = len(known)
        return Read(
            path,
            ListOf(steps),
            lambda keys, state: attributes.read_attribute(name, target, keys, count, state),
            resource=name,
            steps=tuple(known),
            complete=count == len(steps),
            requests=requests,
        )

    def unknown_resource(self, name: str) -> Fault:
        self.meter.check_time()
        return Fault("unknown resource", name, suggestion=suggest(name, self.targets))

    def _target(self, name: str, path: Path) -> ResolvedType | None:
        self.uses.references += 1
        if name in self.targets:
            self.uses.requires.add(name)
            return self.targets[name]
        if name in self.disabled:
            hint = "guard this with the same condition"
            fault = Fault("the resource is switched off by its condition", name, suggestion=hint)
        else:
            fault = self.unknown_resource(name)
        self.report.fault(path, fault)
        return None

    def _parse(self, value: Any, path: Path) -> Expression:
        if not isinstance(value, dict | list):
            return value if isinstance(value, Expression) else Constant(value)
        if isinstance(value, dict) and len(value) == 1 and (call := self._parse_call(value, path)):
            return call
        entries: Any = value if isinstance(value, dict) else dict(enumerate(value))
        for name in misspelling.UNMISTAKABLE.intersection(entries) if len(entries) > 1 else ():
            hint = "a call is a mapping with one key, so check the indentation"
            self.report.warn((*path, name), "has other keys beside it, so it is plain data", hint)
        computed = {}
        for key, item in entries.items():
            if isinstance(item, (dict, list, Expression)):
                parsed = self._parse(item, (*path, key))
                if type(parsed) is not Constant or parsed.value is not item:
                    computed[key] = parsed
        if not computed:
            return Constant(value)
        parts = {
            key: computed.get(key) or Constant(item)
            for key, item in entries.items()
            if computed.get(key) is not OMITTED
        }
        return MappingOf(parts) if isinstance(value, dict) else ListOf(list(parts.values()))

    def _parse_call(self, value: dict[str, Any], path: Path) -> Expression | None:
        ((name, arguments),) = value.items()
        for_conditions = self._in_condition and name in versions.condition_function_names(
            self.version
        )
        if not for_conditions and name not in versions.function_names(self.version):
            self._warn_if_meant_as_call(name, arguments, path)
            return None
        path = (*path, name)
        self.uses.calls += 1
        try:
            if name in versions.REMOVED and self.version >= versions.REMOVED[name][0]:
                since, successor = versions.REMOVED[name]
                hint = f"use {successor}" + (f"; {LITERAL_HINT}" if self.in_manifest else "")
                raise Fault(f"this function was removed in version {since}", suggestion=hint)
            if self._in_condition and not for_conditions:
                raise Fault("this function cannot be used in a condition")
            return _SPECIAL.get(name, Parser._pure)(self, name, arguments, path)
        except Fault as fault:
            self.meter.check_time()
            fault.suggestion = fault.suggestion or self._hint
            self.report.fault(path, fault)
            return UNDECIDED

    @property
    def _hint(self) -> str | None:
        return LITERAL_HINT if self.in_manifest else None

    def _warn_if_meant_as_call(self, name: str, arguments: Any, path: Path) -> None:
        if since := versions.INTRODUCED.get(name):
            hint = f"it is a function from heat_template_version {since}"
            self.report.warn((*path, name), "is plain data in this version", hint)
        elif len(self.report.warnings) < limits.REPORTED_PROBLEMS and (
            close := misspelling.function_meant(name, arguments)
        ):
            self.report.warn((*path, name), "is not a function, so it is plain data", close)

    def _arguments(self, signature: Signature, arguments: Any, path: Path) -> Expression:
        parsed = self.parse(arguments, path)
        if isinstance(parsed, Constant):
            signature.check(parsed.value)
        elif isinstance(parsed, ListOf | MappingOf):
            signature.check(parsed.items)
        return parsed

    def _pure(self, name: str, arguments: Any, path: Path) -> Expression:
        function, version = FUNCTIONS[name], self.version
        self.uses.slow |= function.heavy
        self.uses.computations += 1

        def apply(values: Any, evaluation: Evaluation) -> Any:
            evaluation.meter.check_time()
            function.signature.check(values)
            result = function.apply(values, version)
            evaluation.spend(memory_of(result))
            return result

        return Call(path, self._arguments(function.signature, arguments, path), apply, self._hint)

    def _literal(self, name: str, arguments: Any, path: Path) -> Expression:
        return Constant(arguments)

    def _yaql(self, name: str, arguments: Any, path: Path) -> Expression:
        self.uses.slow = True
        before = self.uses.references
        parsed = self._arguments(_YAQL, arguments, path)
        # With known data the expression runs during the compile, which checks its syntax too.
        waits = self.uses.references != before or self.offline
        if waits and isinstance(arguments.get("expression"), str):
            sandbox.run_yaql(arguments["expression"], self.meter)

        def apply(values: Any, evaluation: Evaluation) -> Any:
            _YAQL.check(values)
            if not isinstance(expression := values["expression"], str):
                raise Fault(f"the expression must be a string, not {describe(expression)}")
            result = sandbox.run_yaql(expression, evaluation.meter, data=values.get("data", {}))
            evaluation.spend(memory_of(result))
            return result

        return Call(path, parsed, apply, self._hint)

    def _get_param(self, name: str, arguments: Any, path: Path) -> Expression:
        parameters = self.parameters

        def find(values: Any) -> tuple[Parameter, list[Any]]:
            key, *steps = values if isinstance(values, list) and values else [values]
            if not isinstance(key, str):
                raise Fault("takes a parameter's name, or a list of the name and a path")
            if key not in parameters:
                declared = [known for known in parameters if key[:2] == "OS" or known[:4] != "OS::"]
                raise Fault("unknown parameter", key, suggestion=suggest(key, declared))
            return parameters[key], steps

        def apply(values: Any, evaluation: Evaluation) -> Any:
            parameter, steps = find(values)
            if steps or parameter.hidden or parameter.partly_unknown:
                value = walk(parameter.value, steps, "", text_indexes=True)
                return evaluation.admit(value, parameter.hidden)
            evaluation.spend(parameter.size)
            return parameter.value

        first = arguments[0] if isinstance(arguments, list) and arguments else arguments
        if isinstance(first, dict):
            self.uses.slow = True
        else:
            self.uses.size += find(arguments)[0].size
        return Call(path, self.parse(arguments, path), apply)

    def _get_file(self, name: str, arguments: Any, path: Path) -> Expression:
        library = self.library
        if isinstance(arguments, str):
            self.uses.size += len(library.files.get(arguments, ""))
        else:
            self.uses.slow = True

        def apply(file: Any, evaluation: Evaluation) -> Any:
            if not isinstance(file, str):
                raise Fault("takes the name of a file")
            if file not in library.files:
                hint = suggest(file, library.files) or "add it to files or filesFrom"
                raise Fault("not among the stack's files", file, suggestion=hint)
            return evaluation.admit(library.files[file], file in library.hidden_files)

        return Call(path, self.parse(arguments, path), apply)

    def _resource_name(self, value: Any, path: Path) -> Any:
        name, sensitive = self.static(value, path)
        if sensitive:
            raise Fault("a resource's name cannot come from a hidden value")
        if name is not UNKNOWN and (not isinstance(name, str | int) or isinstance(name, bool)):
            raise Fault(f"a resource's name must be a string, not {describe(name)}")
        return name if name is UNKNOWN else str(name)

    def _get_resource(self, name: str, arguments: Any, path: Path) -> Expression:
        resource = self._resource_name(arguments, path)
        return UNDECIDED if resource is UNKNOWN else self.reference(resource, path)

    def _ref(self, name: str, arguments: Any, path: Path) -> Expression:
        if isinstance(arguments, str) and arguments in self.targets:
            return self.reference(arguments, path)
        return self._get_param(name, arguments, path)

    def _get_attr(self, name: str, arguments: Any, path: Path) -> Expression:
        shortest = 1 if self.version >= Version.LIBERTY else 2
        Signature("[resource, attribute, ...]", (shortest, math.inf)).check(arguments)
        resource = self._resource_name(arguments[0], (*path, 0))
        before = self.uses.references
        parsed = [self._parse(step, (*path, i)) for i, step in enumerate(arguments) if i]
        steps = [step for step in parsed if step is not OMITTED]
        if resource is UNKNOWN:
            return UNDECIDED
        if self.uses.references == before and has_unknown(self.evaluate_now(ListOf(steps))[0]):
            # It waits for a parameter and not for a resource, so there is nothing to check yet.
            self._target(resource, path)
            return UNDECIDED
        return self.attribute(resource, steps, path)

    def _resource_facade(self, name: str, arguments: Any, path: Path) -> Expression:
        if arguments not in _FACADE[name]:
            raise Fault("unknown part", arguments, suggestion=suggest(arguments, _FACADE[name]))
        if self.facade is None:
            if self.offline:
                return UNDECIDED
            raise Fault("only a nested template has a facade")
        key = _FACADE["resource_facade"][_FACADE[name].index(arguments)]
        value = self.facade.get(key, "Delete" if key == "deletion_policy" else {})
        return Inherited(value, mask_at(self.facade_mask, key), path)

    def _if(self, name: str, arguments: Any, path: Path) -> Expression:
        shortest = 2 if self.version >= Version.WALLABY else 3
        Signature("[condition, value if true, value if false]", (shortest, 3)).check(arguments)
        truth = self.decide(arguments[0], (*path, 0))
        if truth is not UNKNOWN:
            index = 1 if truth else 2
            if index == len(arguments):
                return OMITTED
            return self._parse(arguments[index], (*path, index))
        # Only one branch will be used, so references from both could form a false cycle.
        uses, self.uses = self.uses, Uses()
        with self.undecided():
            branches = [self.parse(arguments[at], (*path, at)) for at in range(1, len(arguments))]
            for each in branches:
                self.evaluate_now(each)
        self.uses = uses
        return Branches(branches)

    def _logic(self, name: str, arguments: Any, path: Path) -> Expression:
        if name == "not":
            if arguments is None:
                raise Fault("takes a condition")
            truth = self.decide(arguments, path)
            return UNDECIDED if truth is UNKNOWN else Constant(not truth)
        Signature("a list of two or more conditions", (2, math.inf)).check(arguments)
        truths = [self.decide(item, (*path, index)) for index, item in enumerate(arguments)]
        decisive = name == "or"
        if decisive in truths:
            return Constant(decisive)
        return UNDECIDED if UNKNOWN in truths else Constant(not decisive)

    def _evaluate_condition(self, condition: Any, path: Path) -> tuple[Any, bool]:
        saved = self._in_condition, self.uses
        self._in_condition, self.uses = True, Uses()
        try:
            return self.evaluate_now(self.parse(condition, path))
        finally:
            self._in_condition, self.uses = saved

    def _truth(self, value: Any, sensitive: bool, path: Path) -> Any:
        if value is UNKNOWN or isinstance(value, bool):
            return value
        if value is None:
            return True
        if not isinstance(value, str):
            message = f"must be a condition or its name, not {describe(value)}"
            fault = Fault(message, suggestion=self._hint)
        elif value in self.conditions:
            return self.decide_named(value)
        else:
            self.meter.check_time()
            hint = suggest(value, self.conditions) or self._hint
            fault = Fault("unknown condition", value, suggestion=hint)
        self.report.fault(path, fault, sensitive=sensitive)
        return UNKNOWN


_SPECIAL: dict[str, Callable[[Parser, str, Any, Path], Expression]] = {
    "and": Parser._logic,
    "get_attr": Parser._get_attr,
    "get_file": Parser._get_file,
    "get_param": Parser._get_param,
    "get_resource": Parser._get_resource,
    "if": Parser._if,
    "literal": Parser._literal,
    "not": Parser._logic,
    "or": Parser._logic,
    "resource_facade": Parser._resource_facade,
    "yaql": Parser._yaql,
    "Fn::ResourceFacade": Parser._resource_facade,
    "Ref": Parser._ref,
}
