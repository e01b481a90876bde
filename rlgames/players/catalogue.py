"""The settings of the players that do no search of ours."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Self

from rlgames.errors import InputError
from rlgames.models.checkpoint import PERFECT
from rlgames.players.in_memory import Checkpoint
from rlgames.players.player import Player
from rlgames.settings import Between, Code, Keywords, Role, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game
    from rlgames.players.agent import Agent
    from rlgames.players.loaded import LoadedPlayers


@dataclass(frozen=True)
class Random(Player):
    """Plays each distinct legal move with the same probability."""

    name = "random"

    @property
    def samples(self) -> bool:
        return True

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.simple import RandomAgent

        return RandomAgent(loaded.game)

    @property
    def stand_in(self) -> Player:
        return self


@dataclass(frozen=True)
class Pubeval(Player):
    """Tesauro's linear benchmark player."""

    name = "pubeval"

    @classmethod
    def plays(cls, game: "Game") -> bool:
        from rlgames.games.backgammon import Backgammon

        return isinstance(game, Backgammon)

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.simple import PubevalAgent

        return PubevalAgent(loaded.game)

    @property
    def stand_in(self) -> Player:
        return self


@dataclass(frozen=True)
class NetworkBased(Player):
    checkpoint: Checkpoint = setting("best", "the network: a file, a run's folder, or a shipped name", Role.PATH)

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return (self.checkpoint,)

    @property
    def stand_in(self) -> Player:
        return Network(self.checkpoint)

    def cube_notice(self, loaded: "LoadedPlayers") -> str | None:
        return super().cube_notice(loaded) if self.checkpoint in loaded.policies else None

    def notices(self, loaded: "LoadedPlayers") -> list[str]:
        name, evaluator = self.checkpoint, loaded.evaluators.get(self.checkpoint)
        if not getattr(self, "prune", None) or name not in loaded.sources or (evaluator and evaluator.can_prune):
            return []
        cause = "it has none" if loaded.sources[name]["evaluator"] != "torch" else "the torch evaluator cannot"
        return [f"prune=true uses no pruner for {name}: {cause}."]


@dataclass(frozen=True)
class Network(NetworkBased):
    """Plays the move that a network likes best, with no look-ahead: by its policy if it has one.

    A pruner's shortlist has at most 64 moves, with at least e⁻¹² of the favourite's odds. After the first four that
    limit is e⁻⁴·⁷⁵, and e⁻⁰·⁷⁵ times that for each checker that is back. `analyze` and the torch evaluator value every
    move.
    """

    name = "network"

    prune: bool | None = setting(None, "value only the moves that the network's pruner shortlists; null, if it has one")

    @property
    def needs_values(self) -> bool:
        return False

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.models.evaluator import THOROUGH
        from rlgames.players.network import network_agent
        from rlgames.players.simple import PolicyAgent

        if self.checkpoint in loaded.policies:
            return PolicyAgent(loaded.policies[self.checkpoint])
        evaluator = loaded.evaluators[self.checkpoint]
        evaluator = evaluator if self.prune is False else evaluator.pruned(THOROUGH)
        return network_agent(evaluator, loaded.match_equities)


@dataclass(frozen=True)
class Perfect(Player):
    """Plays a solved game without error, from a table that is computed on first use.

    Without dice it prefers the sooner of two wins. Among equal moves it always takes the same, and it sets no traps.
    """

    name = "perfect"

    @classmethod
    def plays(cls, game: "Game") -> bool:
        return game.numbering is not None

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return (PERFECT,)

    @property
    def stand_in(self) -> Player:
        return self

    def cube_notice(self, loaded: "LoadedPlayers") -> None:
        return None

    def require_match_play(self) -> None:
        raise InputError("perfect has solved only money play. For a match, give network with checkpoint=perfect.")

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.network import PerfectAgent

        return PerfectAgent(loaded.table, loaded.match_equities)


@dataclass(frozen=True)
class _Engine(Player):
    """Another program, which makes its own cube decisions."""

    @classmethod
    def plays(cls, game: "Game") -> bool:
        """Its networks know only games with all 15 checkers."""
        from rlgames.games.backgammon import GAME, Backgammon

        return isinstance(game, Backgammon) and game.checkers == GAME.checkers

    def cube_notice(self, loaded: "LoadedPlayers") -> None:
        return None


@dataclass(frozen=True)
class Gnubg(_Engine):
    """GNU Backgammon, with its default move filters and match equity table.

    Each chunk of games starts one process, and talks to it on 127.0.0.1. Version 1.07 reads a match's two scores the
    wrong way round, except for takes, so each process is first asked two test questions. `analyze` shows its choice
    first, and the other moves unranked.
    """

    name = "gnubg"

    plies: Annotated[int, Between(0, 7)] = setting(0, "the depth of its search")
    program: str = setting(
        "gnubg", "its executable, or a script that starts it. Give it again to resume", Role.CODE | Role.TEXT
    )
    timeout: Annotated[float, Between(0.1, 10**6)] | None = setting(
        None, "seconds for one answer; null is 20 up to 2 plies, and ten times that for each further ply"
    )

    @property
    def patience(self) -> float:
        return self.timeout or 20.0 * 10 ** max(self.plies - 2, 0)

    @property
    def chunk_size(self) -> int:
        return (512, 128, 32)[self.plies] if self.plies <= 2 else 2

    def with_trusted_code(self, trusted: Collection[str]) -> Self:
        if self.program not in (Gnubg.program, *trusted):
            raise InputError(f"it needs the program {self.program!r}, which runs only if you give that key again")
        return self

    def require_ready(self, game: "Game") -> None:
        from rlgames.players.gnubg_process import find_gnubg

        super().require_ready(game)
        find_gnubg(self.program)

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.gnubg import GnubgAgent

        return GnubgAgent(loaded.game, self.program, self.plies, self.patience, loaded.match_equities is not None)


@dataclass(frozen=True)
class Sage(_Engine):
    """Open Sage. At 0 plies, a cube decision costs it far more time than a move does.

    So that its CPU time can be counted, each of its searches in this process then runs on one thread. In cubeless
    play it picks its candidates for a centred cube, which is its default.
    """

    name = "sage"

    plies: Annotated[int, Between(0, 3)] = setting(
        0, "the depth of its search, counted as ours is: 0 is what it calls 1-ply"
    )

    @property
    def chunk_size(self) -> int:
        return (128, 16, 2, 2)[self.plies]

    def require_ready(self, game: "Game") -> None:
        super().require_ready(game)
        if find_spec("bgsage") is None:
            raise InputError("the player sage needs Open Sage. Install rlgames with its extra [sage].")

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.sage import SageAgent

        return SageAgent(loaded.game, self.plies)


@dataclass(frozen=True)
class Own(Player):
    """Your function, or class with `__call__`, that picks one of the moves of a `Decision`.

    A class gets one instance for each chunk of games. Those are played side by side, so their decisions interleave.
    The instance is made with `options` as keywords. It is not asked about a forced move.
    """

    name = "own"

    code: Code | None = setting(None, "your function or class, as FILE.py:NAME", Role.CODE)
    options: Keywords = setting({}, "keywords for it")

    @property
    def own_code(self) -> tuple[str, ...]:
        return (self.code,) if self.code else ()

    @property
    def chunk_size(self) -> int:
        return 16

    def require_ready(self, game: "Game") -> None:
        if self.code is None:
            raise InputError("the player own needs its key code, as FILE.py:NAME or MODULE:NAME")

    def cube_notice(self, loaded: "LoadedPlayers") -> str | None:
        habits = {"double": "never doubles", "take": "always takes"}
        if not (lacking := [name for name in habits if not hasattr(loaded.code[str(self.code)], name)]):
            return None
        return f"{self.code} has no `{'` or `'.join(lacking)}`: it {' and '.join(habits[name] for name in lacking)}."

    def may_double(self, loaded: "LoadedPlayers") -> bool:
        return hasattr(loaded.code[str(self.code)], "double")

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.own import OwnAgent

        assert self.code
        return OwnAgent(loaded.game, self.code, loaded.code[self.code], self.options)
