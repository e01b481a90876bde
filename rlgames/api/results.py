"""What the commands return: their figures, with their folder, a data frame and a picture."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rlgames.errors import InputError
from rlgames.evaluation.history import History
from rlgames.evaluation.matches.results import MatchResult
from rlgames.evaluation.positions.grade import GradeResult
from rlgames.evaluation.positions.review import MatchReview, PlayerTotal, player_totals
from rlgames.evaluation.series.differences import CompareResult
from rlgames.evaluation.series.stopping import Verdict
from rlgames.evaluation.series.tournament import TournamentResult
from rlgames.reporting.comparison_figures import strength_figure
from rlgames.reporting.comparisons import STRENGTH
from rlgames.reporting.curve_figures import run_figure
from rlgames.reporting.figures import bar_figure, save_figure
from rlgames.reporting.reviews import MOST_SHOWN, PAGE
from rlgames.reporting.tables import summary
from rlgames.reporting.tournaments import RATINGS, ratings_figure
from rlgames.stats import Estimate
from rlgames.training.monitoring.events import TrainResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


_MOVE_MEASURES = {  # a figure of moves shows the first of these that they have
    "equity": "equity (points per game)",
    "ppg": "points per game",
    "score": "share of wins, a draw as half",
    "win_rate": "share of wins",
    "pubeval": "pubeval's score",
}


class Shown(ABC):
    """What every command's result offers, but that of `play`. Its other fields are those of result.json."""

    figure_name: ClassVar[str]
    is_drawn_on_request: ClassVar[bool] = True  # or else its command has written the figure
    summary_columns: ClassVar[tuple[str, ...]] = ()  # those of its table that a notebook shows, if not all
    folder: str  #: where the command wrote its files

    @property
    def table(self) -> "DataFrame":
        """A data frame. An estimate has three columns: NAME, NAME_low and NAME_high."""
        from pandas import DataFrame  # slow to import

        return DataFrame(list(map(_columns, self._records())))

    @property
    def figure(self) -> Path:
        """A PNG in its folder, which has a PDF and an SVG beside it."""
        path = Path(self.folder, self.figure_name)
        if self.is_drawn_on_request:
            save_figure(self.plot(), path)
        return path

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """In a notebook, its main columns above its figure."""
        from rlgames.reporting.notebook import display_data  # slow to import

        figure, caption = None, f"Saved in {self.folder}"
        try:
            figure = self.plot()
        except InputError as error:
            caption = f"No figure: {str(error).rstrip('.')}. {caption}"
        table = summary(list(map(_columns, self._summary_records())), self.summary_columns)
        has_intervals = any(cell.endswith("]") for line in table for cell in line.values())
        return display_data(table, figure, f"Brackets hold {self._brackets()}. " * has_intervals + caption)

    def _brackets(self) -> str:
        return "95% intervals"

    def _summary_records(self) -> Iterable[Mapping[str, Any]]:
        return self._records()

    @abstractmethod
    def plot(self) -> "Figure":
        """The figure as matplotlib's own object, to change and save."""

    @abstractmethod
    def _records(self) -> Iterable[Mapping[str, Any]]: ...


def _columns(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for key, value in record.items():
        value = vars(value) if hasattr(value, "__dataclass_fields__") else value
        if isinstance(value, Mapping) and value.keys() == {"mean", "low", "high"}:
            columns |= Estimate(**value).columns(prefix + key)
        elif isinstance(value, Mapping):
            columns |= _columns(value, f"{prefix}{key}_")
        elif value is not None:
            columns[prefix + key] = value
    return columns


@dataclass(frozen=True)
class Trained(TrainResult, Shown):
    """A training run's result. Its table has a row for each match of its curves."""

    figure_name = "curve.png"

    def plot(self) -> "Figure":
        figure = run_figure(History(matches=self.matches, grades=self.grades, exact=self.exact))
        if figure is None:
            raise InputError("the run played no matches, and so has no curve. Give it eval.opponents.")
        return figure

    def _summary_records(self) -> Iterable[Mapping[str, Any]]:
        """Where it ended."""
        ended: dict[str, Any] = {"games": self.games, "cpu_seconds": self.cpu_seconds}
        ended |= {
            f"{'luck-adjusted ' * last.luck_adjusted}ppg against {label}": last.ppg
            for label, last in {match.opponent: match for match in self.matches}.items()
        }
        ended |= {"PR": self.grades[-1].pr} if self.grades else {}
        ended |= {"exact loss": self.exact[-1].loss} if self.exact else {}
        return [ended | {"collapse": self.collapse}]

    def _records(self) -> Iterable[Mapping[str, Any]]:
        return map(vars, self.matches)


@dataclass(frozen=True, kw_only=True)
class Evaluated(MatchResult, Shown):
    figure_name = "match.png"
    summary_columns = ("games", "matches", "match_win_rate", "win_rate", "ppg", "adjusted_ppg", "test_verdict")
    folder: str = field(compare=False)
    test: Verdict | None = None  # with `better_by`

    def plot(self) -> "Figure":
        rates = {"wins": self.win_rate, "draws": self.draw_rate, "gammons won": self.gammon_rate}
        rates["gammons lost"] = self.gammon_loss_rate
        shown = {name: rate for name, rate in rates.items() if rate.mean or name == "wins"}
        margin = f" ± {self.ppg.margin:.3f}" if self.ppg.is_bounded else ""
        title = f"{self.games:,} games: {self.ppg.mean:+.3f}{margin} points per game"
        if rate := self.match_win_rate:
            title = f"{self.matches:,} matches: {rate.mean:.1%} ± {rate.margin:.1%} won"
        if not self.games:
            title = f"Exactly {self.ppg.mean:+.5f} points per game"
        measure = "share of games" + ", with 95% interval" * bool(self.games)
        return bar_figure(title, measure, list(shown), list(shown.values()))

    def _brackets(self) -> str:
        return super()._brackets() if self.games else "exact bounds"

    def _records(self) -> Iterable[Mapping[str, Any]]:
        return [vars(self)]


@dataclass(frozen=True, kw_only=True)
class Compared(CompareResult, Shown):
    """A comparison's result. Its table has the rows."""

    figure_name, is_drawn_on_request = STRENGTH, False
    summary_columns = ("label", "pr", "match_win_rate", "win_rate", "ppg", "adjusted_ppg", "on_frontier")
    folder: str = field(compare=False)
    opponent: str  # its label
    is_grid: bool

    def plot(self) -> "Figure":
        return strength_figure(self, self.opponent, self.is_grid)

    def _records(self) -> Iterable[Mapping[str, Any]]:
        return self.row_records()


@dataclass(frozen=True, kw_only=True)
class Rated(TournamentResult, Shown):
    """A tournament's result. Its table has the ratings."""

    figure_name, is_drawn_on_request = RATINGS, False
    summary_columns = ("label", "elo", "score")
    folder: str = field(compare=False)

    def plot(self) -> "Figure":
        return ratings_figure(self)

    def _records(self) -> Iterable[Mapping[str, Any]]:
        return [rating.to_dict() for rating in self.ratings]


@dataclass(frozen=True, kw_only=True)
class Graded(GradeResult, Shown):
    """The result of `grade`. Its table has a row for each class, and a last one for all."""

    figure_name = "grades.png"
    folder: str = field(compare=False)

    def plot(self) -> "Figure":
        if self.pr:
            rated = [(name, each.pr) for name, each in [*self.classes.items(), ("all", self)] if each.pr]
            names, ratings = zip(*rated, strict=True)
            return bar_figure("Grades", "PR (lower is better), with 95% interval", names, ratings)
        measure = "mean loss (equity a decision)" if self.mean_loss else "share of choices that keep the result"
        marks = [each.mean_loss or each.accuracy for each in (*self.classes.values(), self)]
        return bar_figure("Grades", f"{measure}, with 95% interval", [*self.classes, "all"], marks)

    def _records(self) -> Iterable[Mapping[str, Any]]:
        return [
            {"class": name} | {key: getattr(marks, key) for key in ("decisions", "pr", "mean_loss", "accuracy")}
            for name, marks in [*self.classes.items(), ("all", self)]
        ]


@dataclass(frozen=True)
class AnalyzeResult(Shown):
    figure_name = "moves.png"
    moves: list[dict[str, Any]]  # best first: `move`, and what the player knows about it
    cpu_seconds: float
    leaves: int
    simulations: int
    simulations_cut_off: int = 0  # those that reached the game's turn limit
    folder: str = field(default="", compare=False)
    # With no dice, in place of moves, and for the side on roll:
    outcomes: list[float] | None = None
    equity: float | None = None  # cubeless
    cube: dict[str, Any] | None = None  # no_double, double_take, double_pass and the action, at the position's stakes

    def plot(self) -> "Figure":
        if not self.moves:
            figures = {"cubeless": self.equity, **(self.cube or {})}
            shown = {name.replace("_", " "): value for name, value in figures.items() if isinstance(value, float)}
            return bar_figure("The position", "equity", list(shown), list(shown.values()))
        key = next((key for key in _MOVE_MEASURES if self.moves[0].get(key) is not None), None)
        if key is None:
            raise InputError("this player gives its moves no values, so there is nothing to draw")
        moves = [move for move in self.moves[:15] if move.get(key) is not None]
        names, values = [str(move["move"]) for move in moves], [move[key] for move in moves]
        return bar_figure("The best moves", _MOVE_MEASURES[key], names, values)

    def _records(self) -> Iterable[Mapping[str, Any]]:
        return self.moves or [{"equity": self.equity, **(self.cube or {})}]


@dataclass(frozen=True)
class Reviewed(Shown):
    """A review's result. Its table has a row for each player of each match."""

    figure_name = "error_rates.png"
    matches: list[MatchReview]  #: one for each file that was read
    failures: dict[str, str]  #: why each of the other files could not be read
    folder: str = field(compare=False)

    @property
    def players(self) -> list[PlayerTotal]:
        """Each player's totals over all the matches."""
        return player_totals(self.matches)

    @property
    def page(self) -> Path:
        """The index, or the match's own page if there is only one."""
        return Path(self.folder, PAGE)

    def plot(self) -> "Figure":
        """The error rates of the players with the most matches."""
        shown = [each for each in self.players if each.moves or each.cube_decisions][:MOST_SHOWN]
        if not shown:
            raise InputError("the matches hold no decision, so there is nothing to draw")
        names = [f"{each.name} ({each.moves + each.cube_decisions:,} decisions)" for each in shown]
        rates = [each.error_rate or 0.0 for each in shown]
        return bar_figure("Error rates", "equity lost (thousandths a decision)", names, rates)

    def _summary_records(self) -> Iterable[Mapping[str, Any]]:
        return map(vars, self.players[:MOST_SHOWN])

    def _records(self) -> Iterable[Mapping[str, Any]]:
        return [{"file": match.file, **vars(player)} for match in self.matches for player in match.players]
