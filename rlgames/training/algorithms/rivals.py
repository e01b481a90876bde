"""TD(λ) with rivals: beside a move that was played, the network learns a close one that was not, and their gap.

A player needs only the gaps between a roll's moves. Most of the error in a value is shared by all those moves, and a
loss on values alone spends the network on that part. Each gap here is that of the two moves' one-roll values:

    target[rival] = target[played] + one_roll[rival] − one_roll[played]

All else is as in `Td` with `td.luck`. This is close to Tesauro's comparison training (1989) and to Bertsekas'
differential training (1997).
"""

import numpy as np
import torch
from torch import Tensor

from rlgames.games.turns import Columns
from rlgames.search.lookahead import look_ahead
from rlgames.search.trained import FrozenNetwork
from rlgames.training.algorithms.td import Td, judge_turns
from rlgames.training.returns import lambda_returns
from rlgames.training.selfplay.games import Round
from rlgames.training.selfplay.rivals import REPLIES, pick_rivals

_HUBER_DELTA = 0.01  # a larger error in a gap counts in proportion, as does the equity that it loses


class Rivals(Td):
    def describe(self) -> list[str]:
        return [
            self._targets_note(),
            "Beside a move that was played, it learns a close rival and the gap between them.",
        ]

    def collect(self, actor: FrozenNetwork, games: Round) -> Columns:
        played, judge = games.play(actor), actor.evaluator.pruned(REPLIES)
        luck, before_roll = judge_turns(judge, played)
        rows = np.flatnonzero(~played.is_last)
        targets = lambda_returns(played, games.lam, luck=luck)[rows]
        rivals, has_rival = pick_rivals(actor.evaluator, played, rows, games.self_play.seed)
        gaps = np.zeros_like(targets)
        gaps[has_rival] = look_ahead(judge, rivals[has_rival], 1) - before_roll[rows[has_rival] + 1, ::-1]
        return {
            "afterstates": played.afterstates[rows],
            "targets": targets,
            "has_rival": has_rival,
            "rival_afterstates": rivals,
            "rival_targets": targets + gaps,
        }

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        paired, count = batch["has_rival"].nonzero()[:, 0], len(batch["targets"])
        after = torch.cat([batch["afterstates"], batch["rival_afterstates"][paired]])
        targets = torch.cat([batch["targets"], batch["rival_targets"][paired]])
        loss, errors = self.module.loss_and_errors(after, targets, self.settings.optim.equity_weight)
        gaps = 2 * torch.nn.functional.huber_loss(errors[paired], errors[count:], reduction="sum", delta=_HUBER_DELTA)
        total: Tensor = loss + self.settings.td.rivals * gaps / len(after)
        return total

    def _has_usual_loss(self) -> bool:
        return True

    @property
    def max_loss(self) -> float:
        return super().max_loss + self.settings.td.rivals * 2 * _HUBER_DELTA * 4 * self.game.max_points
