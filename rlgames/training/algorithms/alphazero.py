"""AlphaZero (Silver and others, 2018): a network learns the moves that its own search finds, and the games' results.

Each move of self-play comes from a PUCT search. All the games of a share are searched together, so that the network
values their leaves in one batch. With `alphazero.root=gumbel`, the root's moves are chosen by sequential halving, as in
Gumbel AlphaZero (Danihelka and others, 2022), which improves the policy also with very few simulations.

With dice, the trees have chance nodes, and the policy scores afterstates. Without, it scores the game's actions.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import gammaincinv
from torch import Tensor

from rlgames.arrays import Doubles, Flags, Ints
from rlgames.games.batch import batch, bits_by_key
from rlgames.games.options import Options
from rlgames.games.symmetry import action_sources, any_images
from rlgames.games.turns import Columns
from rlgames.models.evaluator import Evaluator
from rlgames.search.puct import Forest, prior_visits
from rlgames.search.trained import FrozenNetwork
from rlgames.search.tree import DRAW, LOSS, UNPROVEN, WIN, Nodes, value_of
from rlgames.training.algorithms.algorithm import Algorithm
from rlgames.training.algorithms.td import luck_in
from rlgames.training.returns import lambda_returns
from rlgames.training.selfplay.games import Round

_NOISE = -3  # the number of the bits that the root's noise takes from a turn's keys
_TINY = 1e-30  # in place of a probability of 0, under a logarithm
_GUMBEL_MOVES = 16  # the most that sequential halving starts with
# With dice, this share of the priors is even. Values are noisy there, and a move that they once ruled out must recover.
_EVEN_SHARE = 0.05
_GUMBEL_VISITS = 50  # a value counts for (these + the most visits of any move) × `value_scale`, in log odds


class AlphaZero(Algorithm):
    smallest_share = 100

    def describe(self) -> list[str]:
        search, lam = self.settings.alphazero, self.settings.td.lam
        values = "the games' results" if lam == self.settings.td.final_fraction == 1 else f"returns, from λ = {lam:g}"
        return [f"Targets: searches of {search.simulations:,} simulations with a {search.root} root, and {values}."]

    # Self-play:

    def collect(self, actor: FrozenNetwork, games: Round) -> Columns:
        """A sample is a position, with its search's policy and the result for the player who moved into it."""
        played, samples = games.record(partial(self._search, actor.evaluator))
        values = actor.evaluator.outcomes(played.best_afterstates)  # which stand in for the result after a random move
        luck = luck_in(played, actor, self.settings.td)
        results = np.where(played.explored[:, None], values, lambda_returns(played, games.lam, values, luck))
        if luck is not None:  # a position comes before its own roll too
            results = results - luck
        ours = ~played.by_opponent
        return {
            "afterstates": batch(self.game).afterstates_of(played.states[ours]),
            "targets": results[ours, ::-1].copy(),
            **samples,
        }

    def _search(self, evaluator: Evaluator, options: Options) -> tuple[Ints, Columns]:
        search = self.settings.alphazero
        forest = Forest.of(evaluator, options, search.simulations, search.exploration, search.solver)
        choices, odds = (self._puct if search.root == "puct" else self._gumbel)(forest, options)
        if not evaluator.has_actions:
            return choices, self.columns_of(options) | {"options/policy": options.softmax(odds).astype(np.float32)}
        # A column for each action lets one pass through the body serve both losses, where `log_policy` needs a second.
        policy = np.zeros((len(options.states), self.module.actions), np.float32)
        policy[options.owners, options.actions] = options.softmax(odds)
        return choices, {"policy": policy}

    def _puct(self, forest: Forest, options: Options) -> tuple[Ints, Doubles]:
        """The choices, and the log odds to be learnt: those of the visits, after Dirichlet noise on the priors."""
        search, places = self.settings.alphazero, forest.places_of(options)
        noise = options.softmax(np.log(gammaincinv(search.noise_concentration, _uniform(options)) + _TINY))
        forest.nodes["prior"][places] += search.noise * (noise - forest.nodes["prior"][places])
        for _ in range(search.simulations):
            forest.simulate()
        moves = forest.nodes[places]
        visits = moves["visits"] - prior_visits(self.game)
        odds = np.where(_are_sound(options, moves), np.log(visits + 1e-3 * moves["prior"] + _TINY), -np.inf)
        is_hot = search.temperature and (options.turn or 0) < search.temperature_turns
        return options.sample(odds / search.temperature) if is_hot else options.best(odds), odds

    def _gumbel(self, forest: Forest, options: Options) -> tuple[Ints, Doubles]:
        """Draw some moves from the policy, and drop the worse half after each equal part of the simulations."""
        places, simulations = forest.places_of(options), self.settings.alphazero.simulations
        gumbel, scale = -np.log(-np.log(_uniform(options))), self.settings.alphazero.value_scale
        kept = min(_GUMBEL_MOVES, self.game.max_moves, simulations)
        phases, left = max(math.ceil(math.log2(kept)), 1), np.ones(len(options.moves), bool)
        for phase in range(phases):
            odds = _improved_odds(options, forest.nodes[places], scale)
            ranks = _ranks(options, np.where(left, odds + gumbel, -np.inf), odds)
            left = (ranks < kept) & np.isfinite(odds)
            counts = np.add.reduceat(left, options.starts[:-1])
            children = np.empty_like(ranks)  # each position's, best first
            children[options.starts[options.owners] + ranks] = places[1]
            for number in range(simulations * (phase + 1) // phases - simulations * phase // phases):
                forest.simulate(first_moves=children[options.starts[:-1] + number % counts])
            kept = math.ceil(kept / 2)
        odds = _improved_odds(options, forest.nodes[places], scale)
        has_finalist = np.logical_or.reduceat(left & np.isfinite(odds), options.starts[:-1])[options.owners]
        return options.best(np.where(left | ~has_finalist, odds + gumbel, -np.inf)), odds

    # Learning:

    def learn(self, samples: Columns, games: Round) -> None:
        samples = dict(self.with_replay(samples, games, self.settings.alphazero.reuse))
        if not self.module.actions:
            samples = self.with_images(samples, games)
        elif self.game.symmetries and self.settings.td.symmetries:
            samples["afterstates"], images = any_images(self.game, samples["afterstates"], games.rng)
            samples["policy"] = np.take_along_axis(samples["policy"], action_sources(self.game)[images], axis=1)
        self.descend(samples, games)

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        """The cross-entropies of the outcomes and of the policy."""
        weight = self.settings.optim.equity_weight
        value_loss, odds = self.module.loss_and_policy(batch["afterstates"], batch["targets"], weight)
        if self.module.actions:
            policy_loss = -(odds.T.log_softmax(dim=0) * batch["policy"].T).sum() / len(odds)
        else:
            policy_loss = -(self.log_policy(batch) * batch["options/policy"]).sum() / len(odds)
        self.log(value_loss=value_loss, policy_loss=policy_loss)
        total: Tensor = value_loss + policy_loss
        return total


def _uniform(options: Options) -> Doubles:
    """[m]: random numbers that are unrelated to those of `options.sample`."""
    assert options.keys is not None
    return replace(options, keys=bits_by_key(options.keys, _NOISE)).random


def _ranks(options: Options, scores: Doubles, tie_breaks: Doubles) -> Ints:
    """[m]: each move's place within its position, from 0 for the highest score."""
    ranks = np.empty(len(scores), np.int64)
    ranks[np.lexsort((-tie_breaks, -scores, options.owners))] = np.arange(len(scores)) - options.starts[options.owners]
    return ranks


def _are_sound(options: Options, moves: Nodes) -> Flags:
    """[m]: the proven wins if there are any, or else the moves that are not proven to lose, or else all."""
    standing = (moves["proof"] == WIN).astype(int) - (moves["proof"] == LOSS)
    are_sound: Flags = standing == np.maximum.reduceat(standing, options.starts[:-1])[options.owners]
    return are_sound


def _improved_odds(options: Options, moves: Nodes, scale: float) -> Doubles:
    """Gumbel's policy: the log of each prior, plus a multiple of the move's value."""
    values = np.where(moves["visits"] > 0, moves["total"] / moves["visits"].clip(min=1), moves["guess"])
    values = np.where(moves["proof"] == UNPROVEN, values, value_of(DRAW))  # among sound moves, wins and losses all tie
    weight = (_GUMBEL_VISITS + np.maximum.reduceat(moves["visits"], options.starts[:-1])) * scale
    floor = _EVEN_SHARE / options.counts[options.owners] if options.game.has_dice else _TINY
    odds = np.log(moves["prior"] + floor) + weight[options.owners] * values
    return np.where(_are_sound(options, moves), odds, -np.inf)
