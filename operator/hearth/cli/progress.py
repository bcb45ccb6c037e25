"""Shows a traversal as it runs: a live tree in a terminal, and a line per change elsewhere."""

import asyncio

from rich.console import Console
from rich.live import Live
from rich.text import Text

from hearth.api.stack import HookWait
from hearth.cli import prompting
from hearth.cli.connection import Session
from hearth.cli.mirror import Mirror
from hearth.cli.views import report, tree
from hearth.cli.views.family import Family
from hearth.cli.views.holdups import holdups
from hearth.cli.views.terminal import aligned, show, state_text, text
from hearth.client import ClientError, Forbidden
from hearth.kube.api import version_number

_TICK = 0.25
_TICKS_BEFORE_DOUBT = 20
"""How long a generation may go unnoticed before the operator is asked after."""
_CHOICES = "approve, reject [REASON] or later? "


class Progress:
    def __init__(self, session: Session, mirror: Mirror, console: Console, *, prompt: bool) -> None:
        self._session, self._mirror, self._console = session, mirror, console
        self._prompt = prompt and prompting.someone_is_there()
        self._live = console.is_terminal and console.is_interactive
        self._asked: set[str] = set()
        self._told: dict[str, tuple[str, str]] = {}
        self._ticks = 0

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            hook = await (self._draw() if self._live else self._narrate())
            self._asked.add(hook.token)
            await self._offer(hook)

    def finish(self, family: Family) -> None:
        suggest = self._session.connection.suggest
        if self._live:
            show(self._console, report.report(family, self._console, suggest))
        else:
            self._tell_changes(family)
            advice = report.holdup_lines(holdups(family), suggest, None)
            show(self._console, [report.headline(family.stack), *advice])

    def _question(self, family: Family) -> HookWait | None:
        """A hook of the current generation that has not been offered yet."""
        stack = family.stack
        if not self._prompt or stack.status.observed_generation != stack.metadata.generation:
            return None
        fresh = (each for each in stack.status.pending_hooks if each.token not in self._asked)
        return next((each for each in fresh if self._waits(family, each)), None)

    @staticmethod
    def _waits(family: Family, hook: HookWait) -> bool:
        resource = family.resources.get(hook.resource)
        pending = resource.status.pending_hook if resource else None
        return pending is not None and pending.token == hook.token

    async def _tick(self) -> Family:
        await asyncio.sleep(_TICK)
        self._ticks += 1
        return self._mirror.family()

    def _frame(self, family: Family) -> list[Text]:
        width, height = self._console.size
        suggest = self._session.connection.suggest
        explain = family.stack.status.running or self._ticks >= _TICKS_BEFORE_DOUBT
        lines = report.frame(family, width, height - 2, suggest if explain else None)
        if fault := self._mirror.fault:
            lines.append(text(f"reconnecting: {fault}"[:width], "yellow"))
        return lines

    async def _draw(self) -> HookWait:
        live = Live(console=self._console, auto_refresh=False, transient=True)
        with prompting.without_echo(), live:
            while not (hook := self._question(family := await self._tick())):
                live.update(Text("\n").join(self._frame(family)), refresh=True)
        width, height = self._console.size
        show(self._console, report.frame(family, width, min(height - 4, 12), None))
        return hook

    async def _narrate(self) -> HookWait:
        while not (hook := self._question(family := await self._tick())):
            self._tell_changes(family)
            own = [each.why for each in holdups(family) if each.subject == family.stack.name]
            fault = self._mirror.fault
            why = f"reconnecting: {fault}" if fault else "; ".join(own)
            if why and self._ticks >= _TICKS_BEFORE_DOUBT:
                self._tell(f"stack/{family.stack.name}", family.stack.status.state, why)
        return hook

    def _tell_changes(self, family: Family) -> None:
        traversal = family.stack.status.traversal
        if traversal is None or traversal.generation != family.stack.metadata.generation:
            return
        touched = [
            each
            for each in family.resources.values()
            if each.status.traversal and each.status.traversal.id == traversal.id
        ]
        for each in sorted(
            touched, key=lambda each: version_number(each.metadata.resource_version)
        ):
            detail = tree.detail(each, family)
            if hook := each.status.pending_hook:
                detail += f": {self._session.connection.suggest('approve', each.name, hook.name)}"
            self._tell(each.name, each.status.state, detail)

    def _tell(self, name: str, state: str, detail: str) -> None:
        if self._told.get(name) != (state, detail):
            self._told[name] = state, detail
            self._console.print(aligned([text(name), state_text(state), text(detail)], (24, 20, 0)))

    async def _offer(self, hook: HookWait) -> None:
        pending = self._mirror.family().resources[hook.resource].status.pending_hook
        about = f" ({pending.physical_id})" if pending and pending.physical_id else ""
        prompting.discard_typed_ahead()
        self._console.print(text(f"{hook.resource} waits at {hook.hook}{about}", "bold"))
        client = self._session.client
        try:
            while (line := await self._answer(hook)) is not None:
                word, _, reason = line.strip().partition(" ")
                # Only the whole word, or its first letter: "abort" must not pass for "approve".
                if word.lower() in ("a", "approve") and not reason:
                    await client.approve(hook.resource, hook.token)
                    return self._console.print(text(f"{hook.resource}: approved", "green"))
                if word.lower() in ("r", "reject"):
                    await client.reject(hook.resource, hook.token, reason.strip())
                    return self._console.print(text(f"{hook.resource}: rejected", "red"))
                if word.lower() in ("l", "later") or not line:
                    command = self._session.connection.suggest("approve", hook.resource, hook.hook)
                    return self._console.print(text(f"It goes on waiting for: {command}"))
            self._console.print(text(f"{hook.resource} is no longer waiting."))
        except (ClientError, Forbidden) as error:
            self._console.print(text(error, "red"))

    async def _answer(self, hook: HookWait) -> str | None:
        """None if the wait ends first: someone else answered, or the traversal is over."""
        self._console.print(text(_CHOICES), end="")
        typed = asyncio.create_task(prompting.read_line(), name="read an answer")
        line = None
        try:
            while not typed.done() and self._waits(self._mirror.family(), hook):
                await asyncio.wait([typed], timeout=_TICK)
            line = typed.result() if typed.done() else None
            return line
        finally:
            typed.cancel()
            if not line:
                # Half an answer must reach neither the next question nor the shell.
                prompting.discard_typed_ahead()
                self._console.print()
