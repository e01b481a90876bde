"""The settings of the players that search a few candidates: by look-ahead, and by rollouts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from rlgames.errors import InputError
from rlgames.players.catalogue import Network, NetworkBased
from rlgames.players.player import Player
from rlgames.settings import Between, Keys, SettingError, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game
    from rlgames.models.evaluator import Evaluator
    from rlgames.players.agent import Agent
    from rlgames.players.loaded import LoadedPlayers

Plies: TypeAlias = Annotated[int, Between(0, 4)]
Candidates: TypeAlias = Annotated[int, Between(1, 10_000)]
TrialCount: TypeAlias = Annotated[int, Between(1, 10**7)]
Truncate: TypeAlias = Annotated[int, Between(0, 1000)]
Equity: TypeAlias = Annotated[float, Between(0, 6)]
_PRUNING_WINDOW = 0.16  # the equity window of GNU Backgammon's default move filter
_ONE_PLY_WINDOW = 0.015  # a deeper search seldom overturns a larger gap at 1 ply
_CHUNK_BY_PLIES = (512, 128, 16, 2, 2)
_SHARES_OF_WINDOW = (1, 1 / 3, 1 / 7)  # at 0, 1 and 2 plies
_WITHOUT_NETWORK = {"truncate": None, "luck": False, "window": None, "searched_turns": 0}


@dataclass(frozen=True)
class Lookahead(NetworkBased):
    """Searches each of the best 0-ply `candidates`, `plies` deep: over all rolls, or without dice by minimax.

    Finished games get exact values, and a move that was not searched never outranks one that was. With a pruner:

    - The search values at most twelve moves for each roll. Where only the choice matters, as in play, `review`,
      `decide` and `label`, it values three after the first reply, which lowers all 2-ply equities by about 0.003.
    - Unless you give a `window`, that is 0.16, and candidates that are more than 0.015 behind at 1 ply are dropped
      before the search goes deeper. `analyze` and `review` drop none at 1 ply.
    """

    name = "lookahead"

    plies: Plies = setting(2, "the turns that it looks ahead")
    candidates: Candidates = setting(5, "how many of the best 0-ply moves are searched")
    prune: bool | None = setting(
        None, "use the network's pruner on the replies, and a default `window`; null, if it has one and no policy"
    )
    window: Equity | None = setting(None, "search only the candidates whose 0-ply equity is this close to the best")

    @property
    def chunk_size(self) -> int:
        return _CHUNK_BY_PLIES[self.plies]

    def require_ready(self, game: "Game") -> None:
        if self.plies:
            game.probabilities_on(1, "lookahead")

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.models.evaluator import CAREFUL, QUICK
        from rlgames.players.network import LookaheadAgent

        if not self.plies:
            return Network(self.checkpoint, self.prune).open(loaded)
        evaluator, windows = loaded.evaluators[self.checkpoint], []
        uses_pruner = _uses_pruner(evaluator, self.prune)
        if self.window is not None:
            windows = [self.window]
        elif uses_pruner or self.prune:
            windows = [_PRUNING_WINDOW, _ONE_PLY_WINDOW] if uses_pruner else [_PRUNING_WINDOW]
        replies, deeper = (evaluator.pruned(CAREFUL), evaluator.pruned(QUICK)) if uses_pruner else (evaluator, None)
        return LookaheadAgent(replies, self.plies, self.candidates, windows, loaded.match_equities, deeper)


@dataclass(frozen=True)
class Rollout(NetworkBased):
    """Filters the best 0-ply `candidates` by look-ahead, and plays those that are close out on shared dice.

    - The filter's `window` shrinks to a third at 1 ply, and a seventh at 2. If one move is left, it is played at once.
    - Candidates can be dropped after 72 trials, and then after every 36. In `analyze`, the best two get all trials.
    - Every 36 trials hold each first throw once, and every 1,296 each pair of first two throws. Standard errors treat
      the trials as independent, so they are too large when a trial ends within those rolls.
    - With a pruner, trials and filters value at most six moves for each roll.
    - At stakes, `window` also skips the search of a double that is that far from right, as it does in `Lookahead`.
    - Without dice only one trial is played, unless the base uses chance or is your own.
    - A `base` that has a network brings that as the default `checkpoint`. Any other is rolled out with none, as by
      `truncate=null luck=false window=null searched_turns=0`. It then knows no cube, and counts a trial that reaches
      the turn limit as even. Set one of those keys to bring `checkpoint` in.
    - If the base ranks no moves, as `random`, `gnubg` and your own, all moves are candidates, unless `candidates=1`.
    """

    name = "rollout"

    candidates: Candidates = setting(8, "how many of the best 0-ply moves it starts with")
    trials: TrialCount = setting(360, "the games that are played on from a candidate, unless it is dropped")
    truncate: Truncate | None = setting(
        6, "the plies after which a trial takes the network's value; null is to the end"
    )
    luck: bool = setting(True, "subtract what the dice were worth")
    drop: Annotated[float, Between(0.1, 100)] | None = setting(
        2.5, "drop a candidate that is so many standard errors short of leading by `tolerance`; null drops none"
    )
    tolerance: Equity = setting(0.002, "a lead over the best move that is too small to look for")
    window: Equity | None = setting(
        0.16, "skip candidates that are this far behind at 0 plies; null turns the filter off"
    )
    filter_plies: Annotated[int, Between(0, 2)] = setting(2, "the deepest look-ahead that filters the candidates")
    searched_turns: Annotated[int, Between(0, 2)] = setting(1, "the first turns of a trial, which look 1 ply ahead")
    prune: bool | None = setting(None, "use the network's pruner; null, if it has one and no policy")
    base: Player | None = setting(None, "any player, to name the candidates and play the trials; null is the network")

    @classmethod
    def resolved(cls, given: Keys) -> Keys:
        """A base is rolled out with no knowledge but its own, unless the keys ask for a network's."""
        base, found = given.get("base"), Keys()
        if isinstance(base, NetworkBased) and base.checkpoints:
            found = {"checkpoint": base.checkpoint, "searched_turns": 0}
        elif base is not None:
            found = dict(_WITHOUT_NETWORK)
        if (found | given).get("window", cls.window) is None:
            found["filter_plies"] = 0
        return found | given

    def check(self) -> None:
        if self.filter_plies and self.window is None:
            raise SettingError("filter_plies", "the filter needs a `window`, by which it drops candidates")
        if self.checkpoint not in (Rollout.checkpoint, *self.checkpoints):
            raise SettingError(
                "checkpoint", "this base is rolled out with no network, unless you give luck or truncate"
            )

    def _changed(self) -> dict[str, Any]:
        """Without the keys that follow from the others."""
        usual = Rollout(base=self.base, window=self.window).to_dict() | {"window": Rollout(base=self.base).window}
        changed = {key: value for key, value in self.to_dict().items() if value != usual[key]}
        return changed | ({"base": self.base.label} if self.base else {})

    @property
    def uses_network(self) -> bool:
        return self.base is None or any(getattr(self, key) != off for key, off in _WITHOUT_NETWORK.items())

    @property
    def checkpoints(self) -> tuple[str, ...]:
        own = (self.checkpoint,) if self.uses_network else ()
        return tuple(dict.fromkeys([*own, *(self.base.checkpoints if self.base else ())]))

    @property
    def needs_values(self) -> bool:
        """A base may be a network that only chooses moves, so `open` sees to the rollout's own."""
        return self.base is None or self.base.needs_values

    @property
    def own_code(self) -> tuple[str, ...]:
        return self.base.own_code if self.base else ()

    @property
    def samples(self) -> bool:
        return True

    @property
    def chunk_size(self) -> int:
        return 8

    @property
    def stand_in(self) -> Player:
        if self.base and not self.uses_network:
            return self.base.stand_in or self.base
        return super().stand_in

    def max_threads(self, game: "Game") -> int | None:
        return self.base.max_threads(game) if self.base else None

    def cube_notice(self, loaded: "LoadedPlayers") -> str | None:
        return None if self.uses_network else Player.cube_notice(self, loaded)

    def notices(self, loaded: "LoadedPlayers") -> list[str]:
        if _has_known_odds(loaded.game) or not (self.luck or self.filter_plies or self.searched_turns):
            return super().notices(loaded)
        notice = f"{loaded.game.name} gives no `probabilities`, so rollouts leave the luck in, and look no plies ahead."
        return [*super().notices(loaded), notice]

    def require_match_play(self) -> None:
        if self.base:
            self.base.require_match_play()

    def require_ready(self, game: "Game") -> None:
        if self.base:
            self.base.require_ready(game)

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.rollout import BaseRolloutAgent, RolloutAgent
        from rlgames.search.rollout import Rollouts
        from rlgames.search.trials import Trials

        game, evaluator = loaded.game, self._evaluator(loaded)
        # Neither a filter nor a searched turn sees further than a trial does, or it would hide the effect of depth.
        reach = (game.max_turns if self.truncate is None else self.truncate) * _has_known_odds(game)
        shares = _SHARES_OF_WINDOW[: min(self.filter_plies, reach) + 1]
        windows = [] if self.window is None else [self.window * share for share in shares]
        luck, searched_turns = self.luck and _has_known_odds(game), min(self.searched_turns, reach - 1)
        trials = Trials(evaluator, self.truncate, luck, searched_turns=searched_turns)
        may_vary = game.has_dice or (self.base and (self.base.samples or self.base.own_code))
        count = self.trials if may_vary else 1
        kind = RolloutAgent if self.uses_network else BaseRolloutAgent
        base = self.base.open(loaded) if self.base else None
        rollouts = Rollouts(trials, count, self.drop, self.tolerance)
        return kind(rollouts, self.candidates, windows, base, loaded.match_equities)

    def _evaluator(self, loaded: "LoadedPlayers") -> "Evaluator":
        from rlgames.players.rollout import ResultsOnly
        from rlgames.search.trials import TRIAL_PRUNING

        if not self.uses_network:
            return ResultsOnly(loaded.game)
        if self.checkpoint in loaded.policies:
            raise InputError(
                f"{self.checkpoint} gives no outcomes. For {self.label}, give another `checkpoint`, "
                "or truncate=null, luck=false and window=null."
            )
        evaluator = loaded.evaluators[self.checkpoint]
        return evaluator.pruned(TRIAL_PRUNING) if _uses_pruner(evaluator, self.prune) else evaluator


def _uses_pruner(evaluator: "Evaluator", prune: bool | None) -> bool:
    """A policy can stand in for a pruner, but it has not learnt to keep the moves that the outcomes prefer."""
    return evaluator.can_prune and (not evaluator.has_policy if prune is None else prune)


def _has_known_odds(game: "Game") -> bool:
    return game.probabilities is not None or not game.has_dice
