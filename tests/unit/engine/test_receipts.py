"""A signal is spent once its effect is stored, and the same signal sent again is new."""

import pytest

from hearth.api import names
from hearth.api.stack import StackStatus
from hearth.api.states import Status
from hearth.engine import receipts


def patched(annotations, patch):
    return {key: value for key, value in (annotations | patch).items() if value is not None}


@pytest.mark.parametrize("stamp", [None, "7", "nonsense", "-1", "9" * 15, "9" * 5000])
def test_each_sending_is_taken_once_whatever_the_stamp_was(stamp):
    annotations, status = patched({}, {names.RECEIPT: stamp}), Status()
    for _ in range(3):
        annotations[names.ACTION] = "retry"
        assert receipts.removal(annotations, status) == {}
        receipts.take(names.ACTION, annotations, status)
        annotations = patched(annotations, receipts.removal(annotations, status))
        assert names.ACTION not in annotations


def test_a_signal_that_was_overwritten_in_the_meantime_stays():
    status = Status()
    receipts.take(names.ACTION, {names.ACTION: "cancel"}, status)
    assert receipts.removal({names.ACTION: "abort"}, status) == {names.RECEIPT: "1"}


def test_signals_taken_together_are_removed_together():
    annotations, status = {names.APPROVE: "verify", names.REJECT: "verify"}, Status()
    for key in annotations:
        receipts.take(key, annotations, status)
    assert patched(annotations, receipts.removal(annotations, status)) == {names.RECEIPT: "1"}


def test_a_misspelt_breakpoint_leaves_the_valid_ones():
    annotations, status = {"hearth.dev/hooks": "db=pre-update,verfy,web-*=verify"}, StackStatus()
    receipts.take("hearth.dev/hooks", annotations, status, refused="a typo")
    assert receipts.removal(annotations, status)["hearth.dev/hooks"] == "db=pre-update,web-*=verify"
