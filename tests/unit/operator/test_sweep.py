"""The search for unused state Secrets that follows a start."""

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
    await sweep.begin(controllers.runtime, controllers.queue, ["gone", "next"], "")
    assert answers.asked == ["gone", "gone", "next"]
