"""An object passes between resources whichever of them the update reaches first."""

from hearth.api import names
from tests.simulation.handovers import Holding, Mover
from tests.simulation.user import User


class Owner(User):
    def __init__(self):
        super().__init__()
        self.designer = Mover(self.random, self.server)
        self.designer.hooks = []

    def widgets(self):
        found = {name: each["metadata"] for name, each in self.server.all("widgets").items()}
        return {
            name: (each["uid"], each["annotations"][names.OWNER].removeprefix("default/s."))
            for name, each in found.items()
        }


def test_an_object_leaves_a_nested_stack_that_the_update_reaches_late():
    user = Owner()

    async def play():
        await user.applies({"p": Holding("m.a"), "q": Holding("m.b")})
        uid = user.widgets()["p"][0]
        await user.annotates("m", names.HOOKS, "pre-update")
        assert await user.applies({"p": Holding("a"), "q": Holding("m.b")}) == "UPDATE_IN_PROGRESS"
        assert "s.m.a, which may yet give it up" in user.status("a")["work"]["waiting"]
        assert await user.answers("m", "approve", "pre-update") == "UPDATE_COMPLETE"
        assert user.widgets()["p"] == (uid, "a#0")

    user.follow(play)


def test_an_object_is_refused_to_what_its_holder_depends_on():
    user = Owner()

    async def play():
        await user.applies({"p": Holding("m.a"), "q": Holding("m.b")})
        before = user.widgets()
        after = {"p": Holding("a"), "q": Holding("m.b", rank=1)}
        assert await user.applies(after) == "UPDATE_FAILED"
        assert "belongs to resource s.m.a" in user.status("a")["result"]["message"]
        assert user.widgets() == before

    user.follow(play)


def test_a_rollback_takes_an_object_back_from_what_depends_on_its_holder():
    user = Owner()

    async def play():
        await user.applies({"p": Holding("a"), "q": Holding("b", rank=1)})
        before = user.widgets()
        after = {"r": Holding("a"), "p": Holding("b", fate="fail", rank=1)}
        assert await user.applies(after) == "UPDATE_FAILED"
        assert user.widgets()["p"][1] == "b#1"
        assert await user.acts("rollback") == "ROLLBACK_COMPLETE"
        assert user.widgets() == before

    user.follow(play)


def test_cleanup_returns_an_object_that_was_taken_after_its_holder_was_passed_by():
    user = Owner()

    async def play():
        await user.applies({"p": Holding("a")})
        before = user.widgets()
        assert await user.applies({"p": Holding("b", fate="fail")}) == "UPDATE_FAILED"
        # As if the flag had come too late for the rollback to see it.
        await user.annotates("a", names.CEDED, None)
        assert await user.acts("rollback") == "ROLLBACK_COMPLETE"
        assert user.widgets() == before

    user.follow(play)
