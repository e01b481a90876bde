"""What players share for the length of one command."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, cast

from rlgames import own_code
from rlgames.arrays import Floats
from rlgames.errors import InputError
from rlgames.folders import require_no_links
from rlgames.games import load_game
from rlgames.games.contract import Game
from rlgames.models.backend import Backend, is_large
from rlgames.models.checkpoint import (
    PERFECT,
    checkpoints_of,
    digest_of,
    find_checkpoint,
    kept_name,
    load_network,
    save_network,
    unfinished_notice,
)
from rlgames.models.evaluator import Evaluator
from rlgames.models.fused.from_file import FusedCheckpoint, open_fused
from rlgames.players.in_memory import InMemory, copy_path, find_copy
from rlgames.search.cube.match_equities import MatchEquities
from rlgames.search.cube.model import CubeModel
from rlgames.search.graph import require_solvable
from rlgames.search.solver import Solution
from rlgames.search.tables import PerfectEvaluator, cube_table_of, solution_of, table_path

if TYPE_CHECKING:
    from rlgames.models.policy import PolicyNetwork
    from rlgames.models.stored import StoredNetwork


class Needs(Protocol):
    """What loading asks of a player. `Player` explains each."""

    @property
    def label(self) -> str: ...
    @property
    def checkpoints(self) -> tuple[str, ...]: ...
    @property
    def needs_values(self) -> bool: ...
    @property
    def own_code(self) -> tuple[str, ...]: ...
    def require_ready(self, game: Game) -> None: ...
    def notices(self, loaded: "LoadedPlayers") -> list[str]: ...
    def max_threads(self, game: Game) -> int | None: ...


@dataclass(frozen=True)
class LoadedPlayers:
    """Each checkpoint or module is read once, so a network that is still training cannot change under a match."""

    game: Game
    backend: Backend
    code: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # of users' own players, by name
    # By the name of the checkpoint:
    evaluators: Mapping[str, Evaluator] = field(default_factory=dict)
    policies: Mapping[str, "PolicyNetwork"] = field(default_factory=dict)  # the networks that give no outcomes
    sources: Mapping[str, dict[str, str]] = field(default_factory=dict)  # its file, weights' digest and evaluator
    snapshots: Mapping[str, "StoredNetwork"] = field(default_factory=dict)  # of modules, until they are saved
    learner: "Evaluator | PolicyNetwork | None" = None  # in a training run's matches: its network as it stands
    match_equities: MatchEquities | None = None  # it has them if the cube is in play, also for money

    @classmethod
    def prepare(
        cls,
        game: Game | str,
        players: Iterable[Needs],
        device: str = "cpu",
        evaluator: str = "auto",
        trusted: Collection[str] = (),
        backend: Backend | None = None,
        solve: Callable[[Game], Solution] = solution_of,
        for_money: bool = False,
        recorded: Mapping[str, str] | None = None,
        resumed: Path | None = None,
    ) -> Self:
        """Check that the players fit the game, and load what they need.

        A `backend` replaces `device` and `evaluator`. `solve` is called last, if a player needs the game's table.
        `for_money` picks the shipped networks that have learnt the cube, and loads any learnt cube. `recorded` has the
        digests, by name, of the networks that a sweep or the `resumed` folder began with.
        """
        game, players = load_game(game) if isinstance(game, str) else game, list(players)
        for player in players:
            player.require_ready(game)
        names = dict.fromkeys(name for player in players for name in player.checkpoints)
        needs_table = PERFECT in names and _means_table(game, players)
        snapshots = _snapshots(names, game, resumed)
        files = [name for name in names if name not in snapshots and (name != PERFECT or not needs_table)]
        kept = {name: kept_name(name, game, for_money, (recorded or {}).get(name), trusted) for name in files}
        paths = {name: find_copy(name, resumed) or find_checkpoint(kept[name], game.name, for_money) for name in files}
        code = {name: own_code.load(name) for player in players for name in player.own_code}
        may_fuse = not (backend or Backend(device, evaluator, keeps_fused=device == "auto")).is_only_torch
        networks = {name: _opened(path.resolve(), trusted, game, may_fuse, for_money) for name, path in paths.items()}
        networks |= snapshots
        if backend is None and networks and device == evaluator == "auto" and all(map(_runs_fused, networks.values())):
            backend = Backend.for_fused()
        backend = backend or Backend.choose(device, evaluator, bool(networks), lambda: _why_cpu(networks.values()))
        loaded = cls(game, backend, code, snapshots=snapshots)
        for name, network in networks.items():
            source = _file_source(name, kept[name], paths[name].resolve()) if name in paths else {}
            loaded = loaded._with_network(name, network, source)
        for player in players:
            if player.needs_values and (policies := loaded.policies.keys() & player.checkpoints):
                raise InputError(
                    f"{player.label} needs a network that gives outcomes, and {policies.pop()} only chooses moves. "
                    "It can play as the player `network`."
                )
        return loaded._with_table(PerfectEvaluator(game, solve(game))) if needs_table else loaded

    def _with_network(self, name: str, network: "StoredNetwork | FusedCheckpoint", source: dict[str, str]) -> Self:
        frozen: Evaluator | PolicyNetwork
        if isinstance(network, FusedCheckpoint):
            frozen, source = network.evaluator, source | {"weights": network.digest, "evaluator": "fused"}
        else:
            frozen, source = self.freeze(network), source | {"weights": digest_of(network), **self.route_of(network)}
            source |= {"code": network.code_digest} if network.code_digest else {}
        loaded = replace(self, sources={**self.sources, name: source})
        if isinstance(frozen, Evaluator):
            return replace(loaded, evaluators={**self.evaluators, name: frozen})
        return replace(loaded, policies={**self.policies, name: frozen})

    def with_modules_saved(self, folder: Path) -> Self:
        """Write a copy of each module in memory to a run's folder, which can then resume without it."""
        sources = dict(self.sources)
        for name, network in self.snapshots.items():
            require_no_links(folder, [(path := copy_path(folder, name)).parent.name])
            save_network(path, network, {}, {})
            sources[name] = {"file": str(path.resolve()), **sources[name]}
        return replace(self, sources=sources, snapshots={})

    def _with_table(self, table: PerfectEvaluator) -> Self:
        source = {"file": str(table_path(self.game)), "weights": table.digest, "evaluator": "table"}
        return replace(self, evaluators={**self.evaluators, PERFECT: table}, sources={**self.sources, PERFECT: source})

    def with_cube(
        self, table: MatchEquities, for_money: bool = True, solve: Callable[[Game], Floats] = cube_table_of
    ) -> Self:
        """Ready for play at stakes. `solve` is called if a solved game's table is in use `for_money`."""
        self.game.cube_rules("the cube")
        loaded = replace(self, match_equities=table)
        if for_money and isinstance(self.evaluators.get(PERFECT), PerfectEvaluator):
            return loaded._with_table(PerfectEvaluator(self.game, self.table.solution, solve(self.game)))
        return loaded

    def cube_model(self, evaluator: Evaluator) -> CubeModel:
        assert self.match_equities is not None
        return CubeModel(evaluator, self.match_equities)

    @property
    def table(self) -> PerfectEvaluator:
        """For a player that has PERFECT among its checkpoints."""
        return cast(PerfectEvaluator, self.evaluators[PERFECT])

    def freeze(self, network: "StoredNetwork") -> "Evaluator | PolicyNetwork":
        """A copy that is ready to play."""
        from rlgames.models.network import ValueNetwork

        if isinstance(network, ValueNetwork):
            return self.backend.freeze(network)
        return cast("PolicyNetwork", network.frozen(self.backend.device))

    def route_of(self, network: "StoredNetwork") -> dict[str, str]:
        """Its `evaluator`, with the `reason` if that is torch although the fused one was open to it."""
        evaluator, reason = self.backend.route(network)
        return {"evaluator": evaluator, "reason": reason} if reason else {"evaluator": evaluator}

    @property
    def digests(self) -> dict[str, str]:
        """Of the weights, by the name of the checkpoint."""
        return {name: source["weights"] for name, source in self.sources.items()}

    @property
    def named_code(self) -> list[str]:
        """The own code of the players and of modules in memory, which a resumed run must be told to trust."""
        modules = [name.network for name in self.sources if isinstance(name, InMemory)]
        return [*self.code, *(name for module in modules for name in module.own_code)]

    @property
    def evaluator(self) -> str | None:
        """Which evaluators its networks run on, in words."""
        return " and ".join(sorted({source["evaluator"] for source in self.sources.values()})) or None

    def notices(self, players: Iterable[Needs]) -> list[str]:
        """Lines on a GPU that is passed over, on what names stand for, on slow networks, and from the players."""
        lines = [self.backend.notice] if self.backend.notice else []
        for name, source in self.sources.items():
            if "kept_as" in source:
                lines.append(f"{name} stands for {source['kept_as']} here, as it did when these games began.")
            if "unfinished" in source:
                lines.append(source["unfinished"])
            if "reason" in source:
                lines.append(f"{name} runs through torch, since {source['reason']}.")
        return [*lines, *dict.fromkeys(line for player in players for line in player.notices(self))]

    def threads_for(self, players: Iterable[Needs], threads: int) -> int:
        """As many of `threads` as the device and the players' memory limits allow."""
        if not self.backend.allows_threads:
            return 1
        return min([threads, *(player.max_threads(self.game) or threads for player in players)])


def _opened(
    path: Path, trusted: Collection[str], game: Game, may_fuse: bool, for_money: bool
) -> "StoredNetwork | FusedCheckpoint":
    return (open_fused(path, game, for_money) if may_fuse else None) or load_network(str(path), trusted, game)


def _runs_fused(network: "StoredNetwork | FusedCheckpoint") -> bool:
    return isinstance(network, FusedCheckpoint) or Backend().route(network).evaluator == "fused"


def _why_cpu(networks: Iterable["StoredNetwork | FusedCheckpoint"]) -> str | None:
    has_large = any(not isinstance(network, FusedCheckpoint) and is_large(network) for network in networks)
    return None if has_large else "a GPU would be slower with so small a network"


def _snapshots(names: Iterable[str], game: Game, resumed: Path | None) -> dict[str, "StoredNetwork"]:
    """Of the modules among these. A resumed run goes on with its own copy of any that it began with."""
    modules = (name for name in names if isinstance(name, InMemory))
    return {name: name.snapshot(game) for name in modules if not (resumed and copy_path(resumed, name).exists())}


def _file_source(name: str, kept_as: str, path: Path) -> dict[str, str]:
    source = {"file": str(path)} | ({"kept_as": kept_as} if kept_as != name else {})
    return source | ({"unfinished": notice} if (notice := unfinished_notice(name, path)) else {})


def _means_table(game: Game, players: Iterable[Needs]) -> bool:
    """Whether the checkpoint PERFECT is the game's table. In a game that has none, a user's file may have that name."""
    is_here = Path(PERFECT).is_file() or bool(checkpoints_of(Path(PERFECT)))
    if game.numbering is None and is_here:
        return False
    require_solvable(game, f"the checkpoint {PERFECT}")
    if is_here and any(PERFECT in player.checkpoints and player.label != PERFECT for player in players):
        raise InputError(
            f"checkpoint {PERFECT} is ambiguous: write ./{PERFECT} for the one here, or rename that to get the table"
        )
    return True
