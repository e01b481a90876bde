"""Under torchrun with two ranks: print what the messages of the champion's recipe cost, in seconds, as JSON."""

import json
import statistics
import timeit
from collections.abc import Callable

import numpy as np
import torch

from rlgames.launch import current_launch
from rlgames.models.checkpoint import load_network
from rlgames.training.distributed.link import Link

_REPEATS, _GAMES, _TURNS = 200, 1000, 55


def _seconds(link: Link, order: object, answer: object) -> float:
    if link.rank:
        return _median(lambda: (link.next_order(), link.answer(answer)))
    return _median(lambda: link.ask(order, lambda: None))


def _median(work: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=_REPEATS))


def main() -> None:
    link, weights = Link(current_launch()), load_network("best_1").state_dict()
    samples = [np.zeros((_GAMES * _TURNS, 28), np.int8), np.zeros((_GAMES * _TURNS, 6), np.float32)]
    gradient = torch.zeros(sum(map(torch.numel, weights.values())))
    empty = _seconds(link, 0, 0)
    costs = {
        "empty": empty,
        "weights": _seconds(link, weights, 0) - empty,
        "samples": (_seconds(link, 0, samples) - empty) / _GAMES,
        "step": _median(lambda: (link.add_on_leader(gradient), link.copy_from_leader(gradient))),
    }
    if link.rank:
        link.next_order()
    else:
        print(json.dumps(costs))
    link.close()


main()
