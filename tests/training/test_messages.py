"""What ranks send each other."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from rlgames.errors import InputError, RunError
from rlgames.models.evaluator import NotFiniteError
from rlgames.training.distributed.messages import MOST_BLOCK_BYTES, MOST_TEXT_BYTES, Message, decode, encode


def test_a_message_keeps_tensors_of_every_shape_and_type():
    tensors = [torch.tensor(2.5), torch.zeros(0, 6), torch.tensor([True, False, True]), torch.arange(6).view(2, 3).T]
    tensors += [torch.ones(3, dtype=torch.bfloat16), torch.arange(9.0)[::2], torch.arange(2)[::2]]
    arrived = decode(encode({"tensors": tensors, "array": np.arange(3), "numbers": range(4)}, "cpu"))
    torch.testing.assert_close(arrived["tensors"], tensors)
    assert (arrived["array"].tolist(), arrived["numbers"]) == ([0, 1, 2], range(4))


def test_a_message_keeps_the_kind_of_an_error():
    for error in (InputError("a"), RunError("b"), NotFiniteError("c")):
        assert repr(decode(encode(error, "cpu"))) == repr(error)


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


@pytest.mark.parametrize(
    "text",
    [
        pickle.dumps(Touch()),
        b"[" * 100_000,
        *(
            json.dumps(described).encode()
            for described in (
                [],
                ["pathlib.Path", "touched"],
                ["Ready", 1],
                ["tensor", "torch.load", True],
                ["tensor", "torch.float32", True, 2**40],
                ["tensor", "torch.float32", True, "many", 2**40],
                ["list", *[["tensor", "torch.uint8", True, 8]] * 2],
            )
        ),
    ],
    ids=lambda text: repr(text[:40]),
)
def test_a_message_that_is_not_ours_runs_nothing_and_is_refused(text):
    with pytest.raises(RunError, match="cannot be read"):
        decode(Message(torch.tensor(list(text), dtype=torch.uint8), torch.zeros(8, dtype=torch.uint8)))
    assert not Path("touched").exists()


@pytest.mark.parametrize("sizes", [(MOST_TEXT_BYTES + 1, 0), (1, MOST_BLOCK_BYTES + 1), (1, -1)])
def test_no_room_is_made_for_a_message_past_the_limits(sizes):
    with pytest.raises(RunError, match="the limits are 256 MB and 16,384 MB"):
        Message.room_for(torch.tensor(sizes), "cpu")
