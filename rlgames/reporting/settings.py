"""The settings of `report`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

from rlgames.settings import Between, Role, RunSettings, SettingError, setting


@dataclass(frozen=True, kw_only=True)
class ReportSettings(RunSettings):
    aliases: ClassVar[Mapping[str, str]] = {"opponent": "against"}

    folders: tuple[str, ...] = setting((), "training runs, or folders above them; words without key= go here")
    against: str | None = setting(None, "the label of the matches to show. null is pubeval, or else the runs' first")
    baseline: str | None = setting(
        None, "the group that the others are set against: its label or number. null is 1", Role.TEXT
    )
    target: Annotated[float, Between(-100, 100)] = setting(0.0, "a ppg, to say how soon each group reaches it")

    def check(self) -> None:
        if not self.folders:
            raise SettingError("folders", "name at least one run's folder, or a folder above some")
