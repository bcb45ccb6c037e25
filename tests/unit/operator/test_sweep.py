"""The listing at a start, and the search for unused state Secrets that follows it."""

from hearth.kube.api import Api
from hearth.kube.errors import Forbidden, PassingFault
from hearth.manager import sweep
from hearth.manager.controllers import Controllers
from tests.simulation.clock import on_virtual_clock


class Answers:
    def __init__(self, *errors):
        self.errors, self.asked = list(errors), []

    async def send(self, request):
        self.asked.append(request.path.split("/")[-2])
        if self.errors:
            raise self.errors.pop(0)
        return {"metadata": {}}


@on_virtual_clock
async def test_a_fault_is_waited_out_and_a_forbidden_namespace_is_passed_over():
    answers = Answers(PassingFault("busy"), Forbidden(403, {}))
    controllers = Controllers(Api(answers))
    await sweep.begin(
        controllers.runtime, controllers.queue, ["gone", "next"], "", controllers.pack
    )
    assert answers.asked == ["gone", "gone", "next"]


class Pages:
    """Ten pages of five Stacks at rest, and of their definitions. Only `s0` has been edited."""

    async def send(self, request):
        page, kind = int(request.query.get("continue", 0)), request.path.split("/")[-1]
        items = [self.item(kind, n) for n in range(5 * page, 5 * page + 5)]
        listing = {"resourceVersion": "1"} | ({"continue": str(page + 1)} if page < 9 else {})
        return {"metadata": listing, "items": [] if kind == "stackresources" else items}

    def item(self, kind, number):
        metadata = {"namespace": "default", "name": f"s{number}", "resourceVersion": "1"}
        if kind == "secrets":
            return {"metadata": metadata | {"name": f"s{number}.definition-0"}}
        status = {"observedGeneration": 1 if number else 0}
        return {"metadata": metadata | {"generation": 1}, "spec": {}, "status": status}


@on_virtual_clock
async def test_a_start_unpacks_a_few_pages_at_most_and_keeps_the_edited():
    controllers = Controllers(Api(Pages()))
    stacks = controllers.runtime.stacks
    await controllers.relist()
    assert len(stacks) == 50
    assert len(stacks.unpacked()) <= 11
    assert "s0" in [each.name for each in stacks.unpacked()]
    controllers.queue.take_back()
    await sweep.begin(controllers.runtime, controllers.queue, [""], "", controllers.pack)
    assert 1 < len(stacks.unpacked()) <= 11
