"""The network of a user's algorithm that chooses moves in its own way, such as by a policy or by action values."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from rlgames.arrays import Ints, States
from rlgames.errors import InputError, RunError
from rlgames.games.batch import batch
from rlgames.games.contract import Game
from rlgames.games.options import Options
from rlgames.models.settings import ModelSettings
from rlgames.models.stored import StoredNetwork, seeded, torch_threads
from rlgames.own_code import load, user_code_errors


class PolicyNetwork(StoredNetwork):
    """Holds the algorithm's `module`, and plays by its `choose`. It imports that algorithm."""

    def __init__(self, algorithm: str, options: Mapping[str, Any], settings: ModelSettings, seed: int, game: Game):
        super().__init__(game, settings, (algorithm,))
        self._name, self._options = algorithm, dict(options)
        kind = load(algorithm)
        with user_code_errors(f"the algorithm {algorithm}", InputError), seeded(seed):
            self._algorithm = kind(**options)
            self._algorithm.game, self._algorithm.model, self._algorithm.device = game, settings, "cpu"
            self.module = self._algorithm.new_module()
            if not isinstance(self.module, nn.Module):
                raise TypeError("new_module must return a torch.nn.Module")

    def records(self) -> dict[str, Any]:
        return super().records() | {"algorithm": {"name": self._name, "options": self._options}}

    def frozen(self, device: str) -> Self:
        frozen = super().frozen(device)
        frozen._algorithm.device = device
        return frozen

    def choices(self, options: Options) -> Ints:
        """One for each position."""
        with user_code_errors(f"the algorithm {self._name}", RunError), torch.no_grad(), torch_threads(1):
            return options.rows(self._algorithm.choose(self.module, options)) - options.starts[:-1]

    def answers(self, after: States) -> Tensor:
        positions, numbers = batch(self.game).positions_after(after), np.arange(len(after))
        options = Options.of(self.game, positions, np.zeros_like(numbers), numbers)
        return torch.from_numpy(self.frozen("cpu").choices(options)).double()
