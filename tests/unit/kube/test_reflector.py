"""When the list-and-watch loop lists, where it resumes, and how long it waits."""

import asyncio
from itertools import pairwise

import pytest

from hearth.client import changes
from hearth.kube.api import CONFIG_MAPS, Selection
from hearth.kube.errors import ApiError, Expired, PassingFault
from hearth.kube.informer import Informer
from tests.simulation.clock import on_virtual_clock

ALL = Selection(CONFIG_MAPS)
AWAY, EXPIRED, REFUSED = PassingFault("no answer"), Expired(410, {}), ApiError(403, {})


class EndOfScript(BaseException):
    pass


class Script:
    """Answers each request in turn: with an error, a listing's version, or a watch's bookmarks."""

    def __init__(self, answers):
        self.answers, self.requests, self.times = list(answers), [], []

    @property
    def pauses(self):
        return [
            round(after - before, 3) for before, after in pairwise(self.times) if after > before
        ]

    def answer(self, request):
        self.requests.append(request)
        self.times.append(asyncio.get_running_loop().time())
        answer = self.answers.pop(0) if self.answers else EndOfScript()
        if isinstance(answer, BaseException):
            raise answer
        return answer

    async def pages(self, _):
        yield [], self.answer("list")

    async def watch(self, _, since):
        for version in self.answer(f"watch {since}"):
            yield {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}}


async def inform(api):
    await Informer(api, ALL, changed=lambda _: None).run()


async def follow(api):
    async for _ in changes.follow(api, ALL):
        pass


@pytest.mark.parametrize(
    ("run", "answers", "requests"),
    [
        (inform, ["5", ["7"]], "list, watch 5, watch 7"),
        (follow, ["5", ["7"]], "list, watch 5, watch 7"),
        (inform, ["5", EXPIRED, "9"], "list, watch 5, list, watch 9"),
        (follow, ["5", EXPIRED, "9"], "list, watch 5, list, watch 9"),
        (follow, ["5", AWAY, "9"], "list, watch 5, list, watch 5"),
        (follow, ["5", EXPIRED, AWAY, "9"], "list, watch 5, list, list, watch 9"),
        (inform, [REFUSED, AWAY, "5"], "list, list, list, watch 5"),
    ],
)
@on_virtual_clock
async def test_requests(run, answers, requests):
    api = Script(answers)
    with pytest.raises(EndOfScript):
        await run(api)
    assert ", ".join(api.requests) == requests


@pytest.mark.parametrize(
    ("run", "answers", "pauses"),
    [
        (inform, [AWAY] * 6 + ["5", []], [0.4, 0.8, 1.6, 3.2, 6.4, 10, 0.2]),
        (inform, [REFUSED] * 9, [0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 51.2, 60]),
        (inform, [PassingFault("busy", retry_after=30)], [30]),
        (follow, ["5"] + [AWAY] * 6 + ["5", ["6"]], [0.2, 0.4, 0.8, 1.6, 3.2, 5, 0.1]),
    ],
)
@on_virtual_clock
async def test_pauses(run, answers, pauses):
    api = Script(answers)
    with pytest.raises(EndOfScript):
        await run(api)
    assert api.pauses == pauses


@pytest.mark.parametrize("answers", [[AWAY], ["5", REFUSED]], ids=["first listing", "refusal"])
@on_virtual_clock
async def test_a_client_is_told_what_it_cannot_outlast(answers):
    with pytest.raises(type(answers[-1])):
        await follow(Script(answers))
