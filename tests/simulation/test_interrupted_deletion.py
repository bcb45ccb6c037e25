"""A deletion that stops at `post-delete` has taken place."""

from tests.simulation.server import WIDGET_VERSION
from tests.simulation.user import User


def widget(**keys):
    spec = {"frozen": 0, "fate": "ready"}
    manifest = {"apiVersion": WIDGET_VERSION, "kind": "Widget", "spec": spec}
    return {"type": "Kubernetes::Object", "properties": manifest, **keys}


def test_what_hearth_has_deleted_is_not_repaired_as_drift():
    user, gate = User(), {"type": "OS::Heat::None", "hooks": ["pre-create"]}

    async def play():
        await user.applies({"a": widget(hooks=["post-delete"])})
        await user.applies({})
        assert await user.answers("a", "reject", "post-delete") == "UPDATE_FAILED"
        await user.acts("check")
        assert await user.applies({"gate": gate}) == "UPDATE_IN_PROGRESS"
        assert not user.server.all("widgets")

    user.follow(play)
