"""The table of commands: each one's settings, its functions in `rlgames.api`, and its examples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from rlgames.evaluation.settings import (
    AnalyzeSettings,
    CompareSettings,
    EvaluateSettings,
    GradeSettings,
    PlaySettings,
    ReviewSettings,
    TournamentSettings,
)
from rlgames.own_code import exit_as_error
from rlgames.paths import user_path
from rlgames.reporting.settings import ReportSettings
from rlgames.settings import RunSettings, field_types, flatten
from rlgames.training.settings import TrainSettings
from rlgames.training.start import finished

Given: TypeAlias = dict[str, Any]  # the keys of one run that the user gave, nested
FromApi: TypeAlias = Callable[[Any], Callable[..., object]]  # picks a function of `rlgames.api`

PLAYER_GROUPS = ("player", "opponent")


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    schema: type[RunSettings]
    function: FromApi
    examples: tuple[str, ...]
    resume: FromApi | None = None
    positional: str | None = None  # the key that takes the words which are not key=value

    @property
    def keys(self) -> list[str]:
        return [*field_types(self.schema), *(["resume"] if self.resume else [])]

    @property
    def groups(self) -> list[str]:
        """The keys whose values are choices among Hydra's configs."""
        return [key for key in (*PLAYER_GROUPS, "experiment") if key in self.keys]

    def settings(self, given: Given) -> RunSettings:
        """Those of a new run."""
        return self.schema.from_dict({key: value for key, value in given.items() if key != "resume" or not self.resume})

    def run(self, given: Given) -> None:
        if self.resume and given.get("resume") is not None:
            self.go_on(str(given["resume"]), _changes(given))
        else:
            self.start(self.settings(given))

    def start(self, settings: RunSettings) -> None:
        _call(self.function, settings)

    def go_on(self, folder: str, changes: Mapping[str, Any]) -> None:
        assert self.resume
        _call(self.resume, folder, changes)

    def config(self, given: Given) -> dict[str, Any]:
        """What `run` would write to config.yaml."""
        if self.resume and given.get("resume") is not None:
            from rlgames.api.job import stored_settings  # which imports numba

            return stored_settings(self.schema, user_path(str(given["resume"])), _changes(given))[1].to_dict()
        settings = with_players_listed(self.settings(given))
        return (finished(settings).settings if isinstance(settings, TrainSettings) else settings).to_dict()


def with_players_listed(settings: RunSettings) -> RunSettings:
    """A tournament of a run's checkpoints names each of them, since the run may save more."""
    if not isinstance(settings, TournamentSettings) or not settings.all_checkpoints:
        return settings
    from rlgames.evaluation.series.tournament import with_checkpoints_listed  # which imports numba

    return with_checkpoints_listed(settings)


def _changes(given: Given) -> dict[str, Any]:
    return {key: value for key, value in flatten(given).items() if key != "resume"}


def _call(function: FromApi, *arguments: object) -> None:
    """Numba and torch load only here, after the settings have been checked."""
    from rlgames import api

    with exit_as_error():
        function(api)(*arguments)


_ALL = (
    Command(
        "train",
        "train a network by TD(λ) self-play, or by an algorithm of your own",
        TrainSettings,
        lambda api: api.train,
        resume=lambda api: api.resume,
        examples=(
            "",
            "minutes=1 td.lam=0.7 model.hidden=[80]",
            "game=tic_tac_toe",
            "resume=runs/train/FOLDER",
            "extend=runs/train/FOLDER games=100000",
        ),
    ),
    Command(
        "evaluate",
        "play a match between two players, in pairs of games with the same dice and swapped seats",
        EvaluateSettings,
        lambda api: api.evaluate,
        resume=lambda api: api.resume_match,
        examples=(
            "",
            "player.checkpoint=runs/train/FOLDER games=40000",
            "player=pubeval opponent=random",
            "opponent=gnubg match_length=7 matches=200 luck=true",
            "half_width=0.01",
            "player.checkpoint=runs/train/FOLDER opponent=network better_by=0.05",
            "game=hypergammon_2 player=perfect exact=true",
            "resume=runs/evaluate/FOLDER",
        ),
    ),
    Command(
        "compare",
        "play several players against one opponent, and tell them apart",
        CompareSettings,
        lambda api: api.compare,
        resume=lambda api: api.resume_comparison,
        examples=(
            "truncate=[1,2,5,11] candidates=[2,3,5] trials=[36,144]",
            "checkpoint=novice plies=[0,2] candidates=[3,5,7]",
            "'players={deep:{name:lookahead},sampled:{name:rollout,truncate:5}}' luck=true",
            "resume=runs/compare/FOLDER",
        ),
    ),
    Command(
        "tournament",
        "play all pairings of some checkpoints and players, and rate them",
        TournamentSettings,
        lambda api: api.tournament,
        resume=lambda api: api.resume_tournament,
        positional="players",
        examples=(
            "random pubeval novice best runs/train/FOLDER",
            "pubeval runs/train/FOLDER all_checkpoints=true anchor=pubeval",
            "resume=runs/tournament/FOLDER",
        ),
    ),
    Command(
        "grade",
        "mark a player's choices on positions with known answers",
        GradeSettings,
        lambda api: api.grade,
        examples=("player=lookahead positions=FILE.jsonl",),
    ),
    Command(
        "analyze",
        "show a position and rank its moves, or with no dice value it and give the cube action",
        AnalyzeSettings,
        lambda api: api.analyze,
        examples=(
            "position=4HPwATDgc/ABMA dice=31 player=lookahead",
            "position=XGID=-b----E-C---eE---c-e----B-:1:1:1:00:2:4:0:7:10",
            "game=connect_four position=4453 player=mcts player.seconds=2",
        ),
    ),
    Command(
        "play",
        "play a game yourself, in the terminal",
        PlaySettings,
        lambda api: api.play,
        examples=("", "opponent=lookahead", "game=connect_four opponent.simulations=200"),
    ),
    Command(
        "review",
        "judge the moves and cube actions in people's match files, and write web pages of their mistakes",
        ReviewSettings,
        lambda api: api.review_or_fail,
        resume=lambda api: api.resume_review_or_fail,
        positional="files",
        examples=(
            "match.mat other.sgf third.xg",
            "FOLDER_OF_MATCHES",
            "match.mat player=network",
            "resume=runs/review/FOLDER",
        ),
    ),
    Command(
        "report",
        "turn the training runs in and below some folders into a table and learning curves",
        ReportSettings,
        lambda api: api.report,
        positional="folders",
        examples=("runs/train/SWEEP", "first second against=mcts out=figures"),
    ),
)
COMMANDS = {command.name: command for command in _ALL}
