"""The settings of the players that search by simulation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from rlgames.errors import InputError
from rlgames.players.catalogue import Pubeval
from rlgames.players.in_memory import Checkpoint
from rlgames.players.player import Player
from rlgames.settings import Between, Keys, Role, SettingError, setting

if TYPE_CHECKING:
    from rlgames.games.contract import Game
    from rlgames.players.agent import Agent
    from rlgames.players.loaded import LoadedPlayers

Simulations: TypeAlias = Annotated[int, Between(1, 2 * 10**9)]
Megabytes: TypeAlias = Annotated[float, Between(1, 65_536)]
DEFAULT_SIMULATIONS = 10_000
_MEGABYTE = 2**20
_TYPICAL_MOVES = 64  # more than a backgammon roll has on average
_MOST_TREES, _MANY_THREADS = 64, 64


@dataclass(frozen=True, kw_only=True)
class _Simulating(Player):
    playout: Literal["auto", "random", "tactical", "pubeval"] = setting(
        "auto", "how a playout moves; auto is random with dice, and tactical without"
    )

    def playout_for(self, game: "Game") -> str:
        if self.playout != "auto":
            return self.playout
        return "random" if game.has_dice else "tactical"

    @property
    def samples(self) -> bool:
        return True

    @property
    def chunk_size(self) -> int:
        return 2

    def require_ready(self, game: "Game") -> None:
        if self.playout == "pubeval" and not Pubeval.plays(game):
            raise InputError(f"{self.name} cannot play {game.name} with playout=pubeval, which is for backgammon")


@dataclass(frozen=True)
class MonteCarlo(_Simulating):
    """Shares `simulations` playouts equally among the legal moves, and plays the one that wins most.

    A draw counts as half a win: by wins alone, tactical playouts would open tic-tac-toe in a corner. A tactical playout
    makes an immediate win, or else a move that allows none. With dice it looks only for its own win. In Connect Four it
    also avoids playing right below a cell that would complete its own four.
    """

    name = "monte_carlo"

    simulations: Simulations = setting(50_000, "the playouts of one decision")

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.monte_carlo import MonteCarloAgent

        return MonteCarloAgent(loaded.game, self.simulations, self.playout_for(loaded.game))


@dataclass(frozen=True)
class Mcts(_Simulating):
    """Monte Carlo tree search. It plays the most visited move, and keeps that subtree for its next turn.

    **UCT** descends to the child with the highest q/n + C·sqrt(ln(parent's n)/n), for a total reward q in n visits. A
    leaf is expanded on its second visit, and a random child is played out. A win, a draw and a loss give 1, ½ and 0.
    In backgammon each further point counts another ½, and rolls are chance nodes. With a `checkpoint`, an expansion
    values all the new moves, counts each value as 16 visits, and backs up the best.

    **PUCT** takes its place with a `checkpoint` that has a policy, or in a game without dice. It descends by
    q/n + C·prior·sqrt(parent's n)/(1 + n). A network with a policy over actions values the new node, and a move with no
    visit has its parent's value. Any other values all of the node's moves, and without a policy the priors are a
    softmax of their equities at 0.2. A batch starts at one simulation, and grows by one for every 32 in the tree.

    **The solver** proves wins, draws and losses in a game without dice that is worth at most a point. A proof overrules
    the network. The player takes the shortest win, or holds out longest. Once the root is won or lost, the rest of the
    budget goes to iterative deepening, whose nodes are not reported as simulations. `within_turns` in `analyze` bounds
    the turns of both players that are left, this one included. It is exact for the top move if the budget was enough.

    A full tree is searched on without growing. If the trees of all threads would pass `memory_mb`, fewer threads are
    used, so no result depends on `threads`.
    """

    name = "mcts"

    simulations: Simulations | None = setting(None, "new simulations for each move", replaces=("seconds",))
    seconds: Annotated[float, Between(0.0001, 86_400)] | None = setting(
        None, "a budget in wall time for each move, which is not repeatable", replaces=("simulations",)
    )
    exploration: Annotated[float, Between(0, 100)] | None = setting(
        None, "C; null is 1 with playouts, and with a checkpoint 0.2 with dice and 0.7 without"
    )
    solver: bool = setting(True, "also prove wins, draws and losses, in a game without dice")
    checkpoint: Checkpoint | None = setting(None, "a network that values the leaves, in place of playouts", Role.PATH)
    batch: Annotated[int, Between(1, 1024)] = setting(16, "the simulations whose leaves the network values at a time")
    memory_mb: Megabytes = setting(1024.0, "the limit for all trees. Raise it for long searches on over two cores")
    tree_mb: Megabytes = setting(256.0, "the limit for one tree")

    @classmethod
    def resolved(cls, given: Keys) -> Keys:
        return given | {
            "simulations": given.get("simulations") or (None if given.get("seconds") else DEFAULT_SIMULATIONS)
        }

    def check(self) -> None:
        if self.simulations is not None and self.seconds is not None:
            raise SettingError("simulations", "give a budget in simulations or seconds, not both. Set one to null.")
        if self.checkpoint is not None and self.playout != "auto":
            raise SettingError("playout", "a checkpoint takes the place of playouts: give only one of the two")

    def _changed(self) -> dict[str, Any]:
        changed = super()._changed()
        if self.seconds is not None:
            del changed["simulations"]  # a budget in seconds implies that it is null
        return changed

    def exploration_for(self, game: "Game") -> float:
        if self.exploration is not None:
            return self.exploration
        if self.checkpoint is None:
            return 1.0
        return 0.2 if game.has_dice else 0.7

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return (self.checkpoint,) if self.checkpoint else ()

    def tree_capacity(self, game: "Game") -> int:
        """The nodes of one tree: its share of memory, or less if the budget cannot fill that."""
        limit = int(min(self.tree_mb, self.memory_mb / self.chunk_size) * _MEGABYTE) // self._node_bytes()
        if self.simulations is None:
            return limit
        growth = min(game.max_moves, _TYPICAL_MOVES) + game.events
        return min(limit, 1 + game.max_moves + 2 * growth * self.simulations)

    def _node_bytes(self) -> int:
        """At most: with dice, a network's nodes are guided only if it has a policy."""
        from rlgames.search.tree import GUIDED_NODE, NODE, SCRATCH_BYTES

        return (GUIDED_NODE if self.checkpoint else NODE).itemsize + SCRATCH_BYTES

    def _trees_in_memory(self, game: "Game") -> int:
        return int(self.memory_mb * _MEGABYTE) // (self.tree_capacity(game) * self._node_bytes())

    def games_together(self, game: "Game") -> int:
        """Small trees are searched side by side, as long as that leaves memory for many threads."""
        if self.simulations is None:
            return self.chunk_size
        return max(min(self._trees_in_memory(game) // _MANY_THREADS, _MOST_TREES), self.chunk_size)

    def max_threads(self, game: "Game") -> int:
        return max(self._trees_in_memory(game) // self.games_together(game), 1)

    def open(self, loaded: "LoadedPlayers") -> "Agent":
        from rlgames.players.monte_carlo import MctsAgent
        from rlgames.search.mcts import Uct

        game, evaluator = loaded.game, loaded.evaluators[self.checkpoint] if self.checkpoint else None
        exploration, playout = self.exploration_for(game), self.playout_for(game)
        uct = Uct(game, self.simulations, self.seconds, exploration, self.solver, playout, evaluator, self.batch)
        return MctsAgent(uct, self.tree_capacity(game), self.games_together(game))
