"""What the studies of the benchmark and of depth share: graded players, and their PRs as text."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from experiments.benchmark.make import FILE, JUDGE
from experiments.study import RUNS, run, sized
from rlgames.arrays import Doubles
from rlgames.evaluation.positions.grade import PrScale
from rlgames.evaluation.positions.problems import Problem, read_problems
from rlgames.games import load_game
from rlgames.games.backgammon import GAME, Position
from rlgames.games.turns import Turn
from rlgames.inputs import read_text
from rlgames.players import Player, Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.settings import flatten
from rlgames.stats import Estimate

STUDIED = 4000  # decisions of the benchmark, unless a study says otherwise


def words_of(player: Player, role: str = "player") -> list[str]:
    """The player, for a command line."""
    keys = flatten(player.to_dict())
    name = keys.pop("name")
    return [f"{role}={name}", *(f"{role}.{key}={json.dumps(value)}" for key, value in keys.items())]


def judge_with(checkpoint: str) -> Rollout:
    """The benchmark's judge, with this network."""
    return replace(JUDGE, checkpoint=checkpoint, trials=sized(JUDGE.trials, 2))


def rolled_out(judge: Rollout, after: str) -> float:
    """The equity of the player whose move led to this ID."""
    turn = Turn(Position.parse(after).board[None].copy(), *np.zeros((3, 1), np.int64))
    agent = judge.open(LoadedPlayers.prepare(GAME, [judge]))
    return -float(GAME.outcomes.equity(agent.position_outcomes(turn))[0])


@dataclass(frozen=True)
class Graded:
    """A player's choices on one file."""

    choices: list[str]
    milliseconds: float  # of CPU time for a decision


@dataclass(frozen=True)
class Sheet:
    """A file of labelled decisions."""

    path: Path
    game: str = "backgammon"

    @classmethod
    def of_rows(cls, rows: list[dict], game: str = "backgammon") -> "Sheet":
        """The file is named by its content, so that no run is reused for other rows."""
        text = "".join(json.dumps(row) + "\n" for row in rows)
        (path := RUNS / "sheets" / f"{_digest(text)}.jsonl").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return cls(path, game)

    @property
    def rows(self) -> list[dict]:
        return [json.loads(line) for line in read_text(self.path, 1000).splitlines()]

    @property
    def problems(self) -> list[Problem]:
        return _problems(self)

    def only(self, are_kept: Sequence[bool]) -> "Sheet":
        return Sheet.of_rows(list(compress(self.rows, are_kept)), self.game)

    def _run(self, command: str, player: Player, seed: int, *more: str) -> dict:
        words = [command, f"game={self.game}", f"positions={self.path}", f"seed={seed}", *words_of(player), *more]
        name = f"sheets/{command}-{re.sub(r'[^a-z0-9]+', '-', player.label)[:40]}-{_digest(str(words))}"
        return run(name, *words, resumable=command == "label")

    def grade(self, player: Player, *more: str) -> Graded:
        result = self._run("grade", player, 0, *more)
        return Graded(result["choices"], 1000 * result["cpu_seconds"] / result["decisions"])

    def labelled_by(self, judge: Player, seed: int) -> "Sheet":
        """The same decisions, with another judge's values."""
        return Sheet.of_rows(Sheet(Path(self._run("label", judge, seed)["file"])).rows, self.game)

    def losses_of(self, player: Player) -> Doubles:
        return self.losses(self.grade(player).choices)

    def losses(self, choices: list[str]) -> Doubles:
        """Of choices that may have been made on another file of the same decisions."""
        pairs = zip(self.problems, choices, strict=True)
        return np.array([problem.losses[problem.choices.index(choice)] for problem, choice in pairs])

    @property
    def best_moves(self) -> list[str]:
        return [row["moves"][0][0] for row in self.rows]

    def pr(self, losses: Doubles) -> Estimate:
        return PrScale(load_game(self.game), self.problems).of(losses)

    def difference(self, first: Doubles, second: Doubles) -> Estimate:
        return PrScale(load_game(self.game), self.problems).difference(first, second)


def benchmark(decisions: int = STUDIED) -> Sheet:
    """The first decisions of the shipped file, which are a fair sample of it."""
    return Sheet.of_rows(Sheet(FILE).rows[: sized(decisions, 3)])


@cache
def _problems(sheet: Sheet) -> list[Problem]:
    return read_problems(load_game(sheet.game), sheet.path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
