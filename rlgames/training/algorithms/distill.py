"""Distillation: a student learns a teacher's values and choices.

The student plays, and the teacher judges some of its decisions, as in DAgger (Ross, Gordon and Bagnell, 2011). If the
teacher is a search over the student, that is expert iteration (Anthony, Tian and Barber, 2017). A file that `label`
wrote can stand in for both the games and the teacher. Its rows are drawn alike, whatever their `weight`.
"""

from contextlib import closing
from dataclasses import replace

import numpy as np
from torch import Tensor

from rlgames.arrays import Doubles, Floats, Ints
from rlgames.compiled.streams import stream
from rlgames.games.batch import bits_by_number
from rlgames.games.options import Options
from rlgames.games.turns import Columns, Turn
from rlgames.parallel import ranges
from rlgames.players.agent import Agent
from rlgames.players.network import FavouriteAgent, NetworkAgent
from rlgames.players.rollout import BaseRolloutAgent
from rlgames.search.trained import FrozenNetwork
from rlgames.training.algorithms.algorithm import Algorithm
from rlgames.training.algorithms.td import luck_in
from rlgames.training.policies import owners_in
from rlgames.training.pruner_batch import PrunerBatch
from rlgames.training.returns import afterstates_of_returns, lambda_returns
from rlgames.training.samples import joined, taken
from rlgames.training.selfplay.games import Round
from rlgames.training.unused_keys import STUDENT


class Distill(Algorithm):
    """A sample is a decision. Its moves have the teacher's `policy`, and its `equities` if it gives any."""

    smallest_share = 25

    def describe(self) -> list[str]:
        distill = self.settings.distill
        if distill.teacher is None:
            return [f"Targets: {distill.labels}. It plays no games, and counts {distill.decisions} decisions as one."]
        return [f"Targets: {distill.decisions} decisions of each game, as {distill.teacher.label} judges them."]

    # Lessons:

    def collect(self, actor: FrozenNetwork, games: Round) -> Columns:
        distill, self_play = self.settings.distill, games.self_play
        if distill.teacher is None:  # only the numbers of the rows, so that no save holds the file's data
            draws = np.arange(distill.decisions * games.numbers.start, distill.decisions * games.numbers.stop)
            return {"rows": self._bits("rows", draws) % len(self_play.labels["states"])}
        played = games.play(actor)
        turns = played.game * self.game.max_turns + played.turn  # a number for each, whatever its round
        places = np.lexsort((self._bits("rows", turns), played.by_opponent, played.game))  # the student's, shuffled
        rows, keys = places[played.turn < distill.decisions], self._bits("teacher", turns)
        loaded = replace(self_play.loaded, evaluators={**self_play.loaded.evaluators, STUDENT: actor.evaluator})
        lessons = []
        for chunk in ranges(len(rows), distill.teacher.games_together(self.game)):
            asked = rows[chunk.start : chunk.stop]
            with closing(distill.teacher.open(loaded)) as teacher:
                turn = Turn(played.states[asked], played.events[asked], keys[asked], np.arange(len(asked)))
                lessons.append(self._lesson(teacher, turn))
                games.child_cpu_seconds += teacher.child_cpu_seconds()
        samples = joined(lessons)
        if "targets" not in samples:  # as in TD(λ)
            returns = lambda_returns(played, games.lam, luck=luck_in(played, actor, self.settings.td))
            samples |= {"afterstates": afterstates_of_returns(played)[rows], "targets": returns[rows]}
        return taken(samples, np.flatnonzero(~played.by_opponent[rows]))  # a short game has too few of the student's

    def _bits(self, purpose: str, numbers: Ints) -> Ints:
        return bits_by_number(stream(self.settings.seed, f"distill/{purpose}"), numbers)

    def _lesson(self, teacher: Agent, turn: Turn) -> Columns:
        """Its choices. A teacher with values also gives each move's equity, as for `label`, and its best's outcomes."""
        if not isinstance(teacher, NetworkAgent) or isinstance(teacher, BaseRolloutAgent):
            return self._of_choices(Options.of(self.game, turn.states, turn.chances), teacher.choose(turn))
        analysis = teacher.valued(turn)
        options = Options(self.game, turn.states, turn.chances, analysis.moves, analysis.starts)
        equities, best = analysis.equities + analysis.shifts, analysis.firsts()
        lesson = self._of_equities(options, np.minimum(equities, equities[best][options.owners]))
        if isinstance(teacher, FavouriteAgent):
            lesson |= self._of_choices(options, teacher.choose(turn))
        if self.settings.distill.fixed_teacher is None:  # alone, a search would take a result back too slowly
            return lesson
        return lesson | {"afterstates": analysis.after[best], "targets": analysis.outcomes[best].astype(np.float32)}

    def _of_choices(self, options: Options, moves: Ints) -> Columns:
        policy = np.zeros(len(options.moves), np.float32)
        policy[options.rows(options.choices(moves))] = 1
        return self.columns_of(options) | {"options/policy": policy}

    def _of_equities(self, options: Options, equities: Floats | Doubles) -> Columns:
        policy = options.softmax(equities / self.settings.distill.temperature).astype(np.float32)
        return self.columns_of(options) | {"options/policy": policy, "options/equities": equities.astype(np.float32)}

    # Learning:

    def learn(self, samples: Columns, games: Round) -> None:
        if self.settings.distill.teacher is not None:
            samples = dict(self.with_replay(samples, games, self.settings.td.reuse))
        else:
            rows = taken(games.self_play.labels, samples["rows"])
            starts = np.concatenate([[0], rows["options"].cumsum()])
            options = Options(self.game, rows["states"], rows["events"], rows["options/moves"], starts)
            best = {"afterstates": options.afterstates[options.rows(rows["choices"])], "targets": rows["targets"]}
            samples = self._of_equities(options, rows["options/equities"]) | best
        self.descend(self.with_images(samples, games), games)

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        """The cross-entropy of the choices, the squared error of the moves' equities, and the loss of the outcomes.

        A network without a policy chooses by a softmax of its equities, at the teacher's temperature.
        """
        distill, weight = self.settings.distill, self.settings.optim.equity_weight
        after, count = batch["options/afterstates"], len(batch["options"])
        equities = self.module.estimated_equities(after)
        if self.model.policy:
            log_policy = self.log_policy(batch)
        else:
            log_policy = self.log_softmax(equities / distill.temperature, batch)
        policy_loss = -(log_policy * batch["options/policy"]).sum() / count
        value_loss = self.module.loss(batch["afterstates"], batch["targets"], weight)
        if "options/equities" in batch:
            value_loss = value_loss + weight * (equities - batch["options/equities"]).square().mean()
        self.log(value_loss=value_loss, policy_loss=policy_loss)
        total: Tensor = value_loss + distill.choice_weight * policy_loss
        if self.model.pruner and not self.model.policy:  # it follows the student's own values, as in TD(λ)
            moves = PrunerBatch(after, owners_in(batch), equities.detach(), count)
            total = total + moves.loss(self.module)
        return total
