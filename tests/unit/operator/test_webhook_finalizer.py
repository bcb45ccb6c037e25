"""Which Stacks the webhook gives their finalizer."""

import pytest

from hearth.api import names
from hearth.manager.webhook.review import review

STACK = {"metadata": {"name": "s", "namespace": "n", "finalizers": ["theirs"]}, "spec": {}}


def finalizers(size=100, served=True, **request):
    request |= {"object": STACK, "userInfo": {"username": "u"}, "resource": {"resource": "stacks"}}
    result = review(b"key", request, 0, size=size, serves=lambda _: served)
    return [each["value"] for each in result.operations if each["path"] == "/metadata/finalizers"]


def test_a_new_stack_gets_it_beside_its_own():
    assert finalizers() == [["theirs", names.FINALIZER]]


@pytest.mark.parametrize(
    "case",
    [{"size": 1024 * 1024}, {"served": False}, {"dryRun": True}, {"oldObject": STACK}],
    ids=["near etcd's limit", "another operator's", "dry run", "edit"],
)
def test_others_do_not(case):
    assert finalizers(**case) == []
