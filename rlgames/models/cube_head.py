"""A small network beside a value network, which learns where Janowski's formula is wrong in money play."""

import numpy as np
import torch
from torch import Tensor, nn

from rlgames.arrays import Doubles, Floats, States
from rlgames.models.bodies import Mlp
from rlgames.models.evaluator import CUBE_STEPS, NotFiniteError, cube_layers
from rlgames.models.stored import copy_of, torch_threads

_ROWS_AT_ONCE = 4096


class CubeHead(nn.Module):
    """(encoded afterstates, their outcomes) -> [n, CubeColumn]: what to add to the formula, at first 0."""

    def __init__(self, inputs: int, outcomes: int, units: int) -> None:
        super().__init__()
        self.body = Mlp(cube_layers(inputs, outcomes, units), "relu")
        for weights in self.body.layers[-1].parameters():
            nn.init.zeros_(weights)

    def forward(self, encoded: Tensor, outcomes: Tensor) -> Tensor:
        wins = outcomes[:, : outcomes.shape[1] // 2].sum(dim=1, keepdim=True)
        ramps = (wins * CUBE_STEPS - torch.arange(CUBE_STEPS, device=wins.device)).clamp(0, 1)
        corrections: Tensor = self.body(torch.cat([encoded.flatten(1), outcomes, ramps], dim=1))
        return corrections * (4 * wins * (1 - wins)).clamp(min=0).sqrt()  # a game that is decided needs none


class FrozenCubeHead:
    """A copy on the CPU, for `Evaluator.cube_corrections`."""

    def __init__(self, encoding: nn.Module, head: CubeHead) -> None:
        self._encoding, self._head = (copy_of(part).cpu().eval() for part in (encoding, head))

    def __call__(self, after: States, outcomes: Floats | Doubles) -> Floats:
        boards, chances = torch.tensor(after), torch.from_numpy(outcomes.astype(np.float32, order="C"))
        with torch.inference_mode(), torch_threads(1):
            parts = zip(boards.split(_ROWS_AT_ONCE), chances.split(_ROWS_AT_ONCE), strict=True)
            corrections: Floats = torch.cat([self._head(self._encoding(part), each) for part, each in parts]).numpy()
        if not np.isfinite(corrections).all():
            raise NotFiniteError
        return corrections
