"""The tables of solved games: computed on first use, kept in the user's cache folder, and used as evaluators."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from platformdirs import user_cache_path

from rlgames.arrays import Doubles, Floats, Ints, States
from rlgames.errors import InputError
from rlgames.folders import safe_name
from rlgames.games.contract import Game
from rlgames.models.evaluator import Choices, CubeColumn, Evaluator
from rlgames.models.tensor_files import read_tensors, write_tensors
from rlgames.own_code import code_digest
from rlgames.parallel import thread_count
from rlgames.paths import user_path
from rlgames.search.cube.solver import at_the_ends, cube_start, scores_of, solve_cube
from rlgames.search.graph import Nodes, graph
from rlgames.search.solver import Solution, SolverProgress, compile_solver, solve

CACHE_VARIABLE = "RLGAMES_CACHE_DIR"
_TABLE, _PROGRESS = "table", "unfinished table"
_CHECKED_NODES, _CHECK_TOLERANCE = 2000, 1e-4
_loaded: dict[tuple[Game, Path], dict[str, NDArray[Any]]] = {}


class Onlooker(Protocol):
    """Who is told of the work, such as a `Terminal`."""

    def say(self, text: str) -> None: ...
    def progress(self, title: str) -> AbstractContextManager[Callable[[float], None]]: ...


class _Nobody:
    def say(self, text: str) -> None:
        pass

    def progress(self, title: str) -> AbstractContextManager[Callable[[float], None]]:
        return nullcontext(lambda done: None)


Arrays: TypeAlias = dict[str, NDArray[Any]]


class _Solvable(NamedTuple):
    """One of a game's tables."""

    title: str
    path: Path
    shapes: Mapping[str, tuple[int, ...]]  # of its arrays, after their axis of nodes
    start: Callable[[Game], SolverProgress]
    solve: Callable[..., Arrays]  # as `solver.solve`
    holds: Callable[[Game, Arrays], bool]  # whether some of its nodes agree with the rules as they are today


def table_path(game: Game, suffix: str = "") -> Path:
    folder = os.environ.get(CACHE_VARIABLE)
    return (user_path(folder) if folder else user_cache_path("rlgames")) / f"{safe_name(game.name)}{suffix}.safetensors"


def solution_of(game: Game, threads: int | None = None, onlooker: Onlooker | None = None) -> Solution:
    """A stored table that is damaged, or is not this game's, is made anew."""
    shapes = {"outcomes": (game.outcomes.count,), "scores": ()}
    problem = _Solvable(game.name, table_path(game), shapes, SolverProgress.at_start, _solve_cubeless, _holds_cubeless)
    return Solution(**_table_of(game, problem, threads, onlooker or _Nobody()))


def cube_table_of(game: Game, threads: int | None = None, onlooker: Onlooker | None = None) -> Floats:
    """As `solution_of`, for the equities of `solve_cube`."""
    title, shapes = f"{game.name} with the cube", {"equities": (len(CubeColumn),)}
    problem = _Solvable(title, table_path(game, "-cube"), shapes, cube_start, _solve_with_cube, _holds_with_cube)
    return _table_of(game, problem, threads, onlooker or _Nobody())["equities"]


def _solve_cubeless(*arguments: Any) -> Arrays:
    return solve(*arguments)._asdict()


def _solve_with_cube(*arguments: Any) -> Arrays:
    return {"equities": solve_cube(*arguments)}


def _table_of(game: Game, problem: _Solvable, threads: int | None, onlooker: Onlooker) -> Arrays:
    if (key := (game, problem.path)) not in _loaded:
        try:
            _loaded[key] = _read_table(game, problem)
        except InputError:
            with _locked(problem.path, onlooker):
                _loaded[key] = _read_or_solved(game, problem, thread_count(threads), onlooker)
    return _loaded[key]


@contextmanager
def _locked(path: Path, onlooker: Onlooker) -> Iterator[None]:
    lock = FileLock(path.with_suffix(".lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            onlooker.say(f"Another command is writing {path}. Waiting for it.")
            held = lock.acquire()
    except OSError as error:
        raise InputError(
            f"the table cannot be kept in {path.parent}: {error.strerror}. Set {CACHE_VARIABLE} to a writable folder."
        ) from None
    with held:
        yield


def _read_or_solved(game: Game, problem: _Solvable, threads: int, onlooker: Onlooker) -> Arrays:
    """Another command may have solved it while this one waited."""
    path, title = problem.path, problem.title
    unfinished, progress = path.with_suffix(".unfinished"), problem.start(game)
    if path.exists():
        try:
            return _read_table(game, problem)
        except InputError as error:
            onlooker.say(f"{error}. It is made anew.")
    if unfinished.exists():
        try:
            arrays, records = _read(game, unfinished, _PROGRESS, {"values": progress.values.shape})
            progress = SolverProgress(arrays["values"], records["sweeps"], records["change"])
        except InputError as error:
            onlooker.say(f"{error}. Solving starts again.")
    start = f"Solving {title} goes on after {progress.sweeps} sweeps" if progress.sweeps else f"Solving {title}"
    onlooker.say(f"{start}: {len(graph(game).live):,} positions. It resumes if stopped, and is kept in {path}.")

    def save(now: SolverProgress) -> None:
        _write(game, unfinished, _PROGRESS, {"values": now.values}, {"sweeps": now.sweeps, "change": now.change})

    compile_solver(game)
    with onlooker.progress("Solving") as advance:
        solution = problem.solve(game, threads, progress, save, advance)
    _write(game, path, _TABLE, solution, {})
    unfinished.unlink(missing_ok=True)
    return solution


def _identity(game: Game) -> dict[str, Any]:
    return {"game": game.name, "code": code_digest(game.own_code), "nodes": len(graph(game).results)}


def _write(game: Game, path: Path, kind: str, arrays: dict[str, Any], records: dict[str, Any]) -> None:
    import torch

    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    write_tensors(path, kind, tensors, records | {"identity": _identity(game)})


def _read(game: Game, path: Path, kind: str, shapes: dict[str, tuple[int, ...]]) -> tuple[Arrays, dict[str, Any]]:
    tensors, records = read_tensors(path, kind)
    if records.get("identity") != _identity(game) or {name: each.shape for name, each in tensors.items()} != shapes:
        raise InputError(f"{path} was made for another game, or for other rules")
    return {name: each.numpy() for name, each in tensors.items()}, records


def _read_table(game: Game, problem: _Solvable) -> Arrays:
    shapes = {name: (len(graph(game).results), *shape) for name, shape in problem.shapes.items()}
    if not problem.holds(game, arrays := _read(game, problem.path, _TABLE, shapes)[0]):
        raise InputError(f"{problem.path} does not hold the solution of {problem.title}")
    return arrays


def _best_moves(game: Game, scores: Floats | Doubles) -> tuple[Nodes, Nodes]:
    """Some nodes, and where the next player moves from them."""
    live = graph(game).live
    nodes = live[:: max(len(live) // _CHECKED_NODES, 1)].copy()
    graph(game).follow(nodes, scores, successors := np.empty((len(nodes), game.events), np.int32))
    return nodes, successors


def _endings(game: Game) -> Ints:
    return np.flatnonzero(np.isin(graph(game).results, game.outcomes.points.astype(np.int8)))


def _holds_cubeless(game: Game, arrays: Arrays) -> bool:
    (nodes, successors), outcomes, endings = _best_moves(game, arrays["scores"]), arrays["outcomes"], _endings(game)
    expected = -game.outcomes.equity(outcomes[successors]) @ game.probabilities_on(1)
    found = game.outcomes.equity(outcomes[np.append(nodes, endings)])
    return np.allclose(found, np.append(expected, graph(game).results[endings]), 0, _CHECK_TOLERANCE)


def _holds_with_cube(game: Game, arrays: Arrays) -> bool:
    equities, endings = arrays["equities"], _endings(game)
    for column, scores in enumerate(scores_of(equities)):
        nodes, successors = _best_moves(game, scores)
        if not np.allclose(equities[nodes, column], scores[successors] @ game.probabilities_on(1), 0, _CHECK_TOLERANCE):
            return False
    return np.array_equal(equities[endings], at_the_ends(game)[endings])


class PerfectEvaluator(Evaluator):
    """The table of a solved game, as an evaluator."""

    def __init__(self, game: Game, solution: Solution, cube_table: Floats | None = None) -> None:
        self.game, self.solution, self._graph, self._cube_table = game, solution, graph(game), cube_table

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine reads its own table, or computes it."""
        return _arrived, (self.game, self._cube_table is not None)

    @property
    def digest(self) -> str:
        """Every table of one game is as good as another, whatever its last bits, so this is a digest of its name."""
        return hashlib.sha256(f"perfect {self.game.name}".encode()).hexdigest()[:16]

    def outcomes(self, after: States) -> Floats:
        return self.solution.outcomes[self._graph.nodes_of(after)]

    def cube_equities(self, after: States) -> Floats | None:
        return None if self._cube_table is None else self._cube_table[self._graph.nodes_of(after)]

    def scores(self, after: States) -> Floats:
        """What `best` ranks moves by."""
        return self.solution.scores[self._graph.nodes_of(after)]

    def best_by_points(self, positions: States, events: Ints) -> Choices:
        moves, nodes, leaves = self._graph.choose(positions, events, self.solution.scores)
        return Choices(moves, self._graph.states_of(nodes), self.solution.outcomes[nodes], leaves)


def _arrived(game: Game, has_cube: bool) -> PerfectEvaluator:
    return PerfectEvaluator(game, solution_of(game), cube_table_of(game) if has_cube else None)
