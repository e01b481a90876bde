"""Proximal policy optimisation (Schulman and others, 2017), in self-play: one policy draws the moves of both sides.

The policy follows a clipped policy gradient. The outcomes learn λ-returns, as in TD(λ), and give it its baseline: the
policy's mean value of a turn's afterstates. That knows the roll, so an advantage holds none of that roll's luck.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import Ints
from rlgames.games.options import Options
from rlgames.games.turns import Columns
from rlgames.models.evaluator import Evaluator
from rlgames.search.trained import FrozenNetwork
from rlgames.training.algorithms.algorithm import Algorithm
from rlgames.training.algorithms.td import luck_in
from rlgames.training.returns import afterstates_of_returns, lambda_returns
from rlgames.training.selfplay.games import Round

_LEAST_SPREAD = 1e-6  # of a round's advantages, in points


class Ppo(Algorithm):
    smallest_share = 100

    def describe(self) -> list[str]:
        ppo, lam = self.settings.ppo, self.settings.td.lam
        return [f"Targets: advantages with λ = {ppo.lam:g}, clipped at {ppo.clip:g}, and returns from λ = {lam:g}."]

    # Self-play:

    def collect(self, actor: FrozenNetwork, games: Round) -> Columns:
        """A sample is a turn: its moves, the one that was drawn and its advantage, and a return for its afterstate."""
        played, samples = games.record(partial(self._draw, actor.evaluator))
        values, lam = actor.evaluator.outcomes(played.best_afterstates), self.settings.ppo.lam
        returns = partial(lambda_returns, played, values=values, luck=luck_in(played, actor, self.settings.td))
        # Nothing that follows a random move tells of the move that was drawn, so that has only its value.
        trust = np.where(played.explored, 0, lam)[:, None]
        gains = self.game.outcomes.equity((1 - trust) * values + trust * returns(lam))
        ours, baselines = ~played.by_opponent, samples.pop("baselines")
        return samples | {
            "advantages": (gains[ours] - baselines).astype(np.float32),
            "afterstates": afterstates_of_returns(played)[ours],
            "targets": returns(games.lam)[ours],
        }

    def _draw(self, evaluator: Evaluator, options: Options) -> tuple[Ints, Columns]:
        odds = evaluator.log_odds(options)
        choices, chances = options.sample(odds), options.softmax(odds)
        equities = evaluator.move_equities(options.states, options.moves, options.starts)
        return choices, self.columns_of(options) | {
            "choices": choices,
            "log_chances": np.log(chances[options.rows(choices)]).astype(np.float32),
            "baselines": np.add.reduceat(chances * equities, options.starts[:-1]),
        }

    # Learning:

    def learn(self, samples: Columns, games: Round) -> None:
        samples = dict(self.with_replay(samples, games, self.settings.td.reuse))
        if len(advantages := samples["advantages"]):
            samples["advantages"] = advantages / max(advantages.std(), _LEAST_SPREAD)
        for _ in range(self.settings.ppo.epochs):
            # The policy sees no mirror images, since a ratio must set it beside the old policy on the same board.
            self.descend(samples | dict(self.with_images({"afterstates": samples["afterstates"]}, games)), games)

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        """That of the outcomes, less the clipped objective and a bonus for the policy's entropy."""
        ppo, log_policy, counts = self.settings.ppo, self.log_policy(batch), batch["options"]
        ratios = (log_policy[counts.cumsum(0) - counts + batch["choices"]] - batch["log_chances"]).exp()
        clipped = ratios.clamp(1 - ppo.clip, 1 + ppo.clip)
        policy_loss = -torch.minimum(ratios * batch["advantages"], clipped * batch["advantages"]).mean()
        entropy = -(log_policy.exp() * log_policy).sum() / len(counts)
        value_loss = self.module.loss(batch["afterstates"], batch["targets"], self.settings.optim.equity_weight)
        self.log(value_loss=value_loss, policy_loss=policy_loss, entropy=entropy)
        self.log(clipped=(ratios != clipped).float().mean())
        total: Tensor = value_loss + policy_loss - ppo.entropy * entropy
        return total
