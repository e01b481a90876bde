"""The settings of the players that search a few candidates: by look-ahead, and by rollouts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from rlgames.errors import InputError
from rlgames.players.catalogue import Network, NetworkBased
from rlgames.players.player import Player
from rlgames.settings import Between, Keys, SettingError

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
    """Searches each of the best 0-ply `candidates`, `plies` deep: over all rolls, or without dice by minimax."""

    name = "lookahead"

    plies: Plies = 2
    candidates: Candidates = 5
    prune: bool | None = None  # use the network's pruner on the replies, and a default `window`; None, if it has one
    window: Equity | None = None  # search only the candidates this close to the best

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
        uses_pruner = evaluator.can_prune and self.prune is not False
        if self.window is not None:
            windows = [self.window]
        elif uses_pruner or self.prune:
            windows = [_PRUNING_WINDOW, _ONE_PLY_WINDOW] if uses_pruner else [_PRUNING_WINDOW]
        replies, deeper = (evaluator.pruned(CAREFUL), evaluator.pruned(QUICK)) if uses_pruner else (evaluator, None)
        return LookaheadAgent(replies, self.plies, self.candidates, windows, loaded.match_equities, deeper)


@dataclass(frozen=True)
class Rollout(NetworkBased):
    """Filters the best 0-ply `candidates` by look-ahead, and plays those that are close out on shared dice."""

    name = "rollout"

    candidates: Candidates = 8
    trials: TrialCount = 360
    truncate: Truncate | None = 6  # plies; None plays to the end
    luck: bool = True  # subtract what the dice were worth
    drop: Annotated[float, Between(0.1, 100)] | None = 2.5  # standard errors behind the leader; None drops none
    tolerance: Equity = 0.002  # a lead over the leader that is too small to look for
    window: Equity | None = 0.16  # at 0 plies, and narrower at each ply of the filter; None skips no candidate
    filter_plies: Annotated[int, Between(0, 2)] = 2
    searched_turns: Annotated[int, Between(0, 2)] = 1  # the first turns of a trial, which look 1 ply ahead
    prune: bool | None = None  # use the network's pruner; None, if it has one
    base: Player | None = None  # names the candidates and plays the trials; None is the network alone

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
        return evaluator if self.prune is False else evaluator.pruned(TRIAL_PRUNING)


def _has_known_odds(game: "Game") -> bool:
    return game.probabilities is not None or not game.has_dice
