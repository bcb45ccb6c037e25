"""Prometheus metrics. They are read from the caches, so the reconcilers know nothing of them."""

from collections import Counter as Tally
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hearth.api import names
from hearth.api.stack import Stack
from hearth.api.states import Action, ConditionType
from hearth.controllers.runtime import Runtime
from hearth.manager import machine
from hearth.manager.controllers import Controllers

_BUCKETS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)


class Metrics(Collector):
    def __init__(
        self,
        engine: Controllers,
        requests: Tally[tuple[str, int]],
        *,
        share: Callable[[], int],
        silence: Callable[[], float],
    ) -> None:
        self._requests, self._share, self._silence = requests, share, silence
        self.registry = CollectorRegistry()
        self._traversals = Counter(
            "hearth_traversals",
            "Traversals of root Stacks that have ended.",
            ["action", "outcome"],
            registry=self.registry,
        )
        self._durations = Histogram(
            "hearth_traversal_duration_seconds",
            "How long they took, waits for hooks and approval included.",
            ["action"],
            buckets=_BUCKETS,
            registry=self.registry,
        )
        # `increase` misses the first failure of a series that starts at one.
        for action in set(Action) - {Action.INIT}:
            self._traversals.labels(action, "Failed")
        ProcessCollector(registry=self.registry)
        self.follow(engine)
        self.registry.register(self)

    def follow(self, engine: Controllers) -> None:
        """Report on these controllers from now on. A replica makes new ones for each share."""
        self._runtime, self._queue = engine.runtime, engine.queue
        self._notifications = engine.notifications
        self._states: Tally[str] = Tally()
        self._runtime.stacks.listeners.append(self._stack_changed)

    def _stack_changed(self, old: Stack | None, new: Stack | None) -> None:
        for stack, change in (old, -1), (new, 1):
            if stack and not names.parent_of(stack.name):
                self._states[stack.status.state] += change
        if old is None or new is None or names.parent_of(new.name):
            return
        counted = {each.id for each in old.status.history}
        for each in new.status.history:
            if each.id not in counted:
                self._traversals.labels(each.action, each.outcome).inc()
                seconds = (each.finished_at - each.started_at).total_seconds()
                self._durations.labels(each.action).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        runtime = self._runtime
        for name, meaning, value in (
            ("leader", "1 if this process reconciles, 0 if it stands by.", bool(self._share())),
            ("partitions", "How many of its shard's 64 partitions it serves.", self._share()),
            ("queue_depth", "Objects that wait to be reconciled.", self._queue.depth),
            ("stack_resources", "StackResources served.", len(runtime.resources)),
            ("watch_silence_seconds", "The longest silence of a main watch.", self._silence()),
            ("event_backlog", "Events that wait to be posted.", runtime.events.backlog),
        ):
            yield GaugeMetricFamily(f"hearth_{name}", meaning, value=value)
        dropped = runtime.events.dropped
        yield CounterMetricFamily("hearth_events_dropped", "Events given up on.", value=dropped)
        requests = CounterMetricFamily(
            "hearth_api_requests",
            "Requests to the API server; code 0 got no answer.",
            labels=["method", "code"],
        )
        for (method, code), count in self._requests.items():
            requests.add_metric([method, str(code)], count)
        yield requests
        yield from self._about_notifications()
        yield from _limits(runtime)
        states = GaugeMetricFamily("hearth_stacks", "Root Stacks served.", labels=["state"])
        for state, count in (+self._states).items():
            states.add_metric([state], count)
        yield states
        roots = [each for each in runtime.stacks.unpacked() if not names.parent_of(each.name)]
        yield from _about(roots, runtime.now())

    def _about_notifications(self) -> Iterator[Metric]:
        outcomes = CounterMetricFamily(
            "hearth_notifications",
            "Notifications that were delivered or dropped, and attempts that failed.",
            labels=["outcome"],
        )
        for outcome in "delivered", "failed", "dropped":
            outcomes.add_metric([outcome], self._runtime.notifiers.outcomes[outcome])
        yield outcomes
        labels = ["namespace", "notifier"]
        pending = GaugeMetricFamily(
            "hearth_notifications_pending", "Notifications that wait.", labels=labels
        )
        oldest = GaugeMetricFamily(
            "hearth_notification_pending_seconds", "The age of the oldest.", labels=labels
        )
        for name, waiting in self._notifications.waiting():
            pending.add_metric(name, len(waiting))
            since = min(each.time for each in waiting).timestamp()
            oldest.add_metric(name, max(0, self._runtime.now() - since))
        yield from (pending, oldest)


def _limits(runtime: Runtime) -> Iterator[Metric]:
    sockets = runtime.watches.sockets
    watches = GaugeMetricFamily(
        "hearth_watches", "Watches for Stacks; a polled one got no socket.", labels=["state"]
    )
    watches.add_metric(["open"], len(sockets.watching))
    watches.add_metric(["polled"], len(sockets.polling))
    yield watches
    reached = GaugeMetricFamily(
        "hearth_limit_reached", "1 while the operator is at this limit.", labels=["limit"]
    )
    reached.add_metric(["open_files"], bool(sockets.polling))
    reached.add_metric(["memory"], bool(runtime.memory_shortage))
    reached.add_metric(["threads"], machine.out_of_threads())
    yield reached


def _about(roots: list[Stack], now: float) -> Iterator[Metric]:
    """Only a Stack that needs attention has series of its own."""
    hooks = GaugeMetricFamily(
        "hearth_pending_hooks", "Hooks that wait for an answer.", labels=["namespace", "stack"]
    )
    for each in roots:
        if each.status.pending_hooks:
            hooks.add_metric([each.namespace, each.name], len(each.status.pending_hooks))
    yield hooks
    held = GaugeMetricFamily(
        "hearth_approval_pending_seconds",
        "How long a ChangePolicy has held back a change, for each root Stack that has one waiting.",
        labels=["namespace", "stack"],
    )
    for each in roots:
        condition = each.status.condition(ConditionType.APPROVAL_PENDING)
        if condition and condition.status == "True":
            since = condition.last_transition_time.timestamp()
            held.add_metric([each.namespace, each.name], max(0, now - since))
    yield held
    for kind in ConditionType.STALLED, ConditionType.DEGRADED:
        troubled = GaugeMetricFamily(
            f"hearth_stack_{kind.lower()}",
            f"1 for each root Stack that is {kind}.",
            labels=["namespace", "stack", "reason"],
        )
        for each in roots:
            if (condition := each.status.condition(kind)) and condition.status == "True":
                troubled.add_metric([each.namespace, each.name, condition.reason], 1)
        yield troubled
