"""TensorBoard event files.

Events are written as they happen, in the caller's thread, so that a full disk is an error and not a hang.
"""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.custom_scalar import metadata as layout_metadata
from tensorboard.plugins.hparams import metadata as hparams_metadata
from tensorboard.plugins.hparams import plugin_data_pb2
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from rlgames.evaluation.summary import MatchResult
from rlgames.folders import naming
from rlgames.settings import flatten

_BANDED = ("win_rate", "ppg")


class EventLog(AbstractContextManager["EventLog"]):
    def __init__(self, folder: Path, first_step: int = 0) -> None:
        """Start a new file, which withdraws what earlier ones hold from `first_step` on."""
        earlier = len(list(folder.glob("events.out.tfevents.*")))
        self._path = folder / f"events.out.tfevents.{int(time.time())}.{earlier:04d}"
        self._writer = RecordWriter(self._path.open("xb"))
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        summary = Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])
        self._write(step=step, summary=summary)

    def match(self, step: int, prefix: str, result: MatchResult) -> None:
        values = {
            "gammon_rate": result.gammon_rate.mean,
            "cpu_seconds": result.cpu_seconds.player,
            "opponent_cpu_seconds": result.cpu_seconds.opponent,
        }
        for name in _BANDED:
            estimate = getattr(result, name)
            values |= {name: estimate.mean, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        if result.adjusted:
            values |= {f"adjusted_{name}": getattr(result.adjusted, name).mean for name in _BANDED}
        self.scalars(step, {f"{prefix}/{name}": value for name, value in values.items()})

    def bands(self, prefixes: Iterable[str]) -> None:
        """Draw the intervals of matches as bands, in the Custom Scalars tab."""
        layout = layout_pb2.Layout()
        for prefix in prefixes:
            category = layout.category.add(title=prefix)
            for name in _BANDED:
                tag = f"{prefix}/{name}"
                category.chart.add(title=name).margin.series.add(value=tag, lower=f"{tag}_low", upper=f"{tag}_high")
        plugin = SummaryMetadata.PluginData(plugin_name=layout_metadata.PLUGIN_NAME)
        self._write_record(
            layout_metadata.CONFIG_SUMMARY_TAG, SummaryMetadata(plugin_data=plugin), layout.SerializeToString()
        )

    def hyperparameters(self, config: Mapping[str, Any]) -> None:
        """Give this run its row in the HParams tab."""
        start = plugin_data_pb2.SessionStartInfo(start_time_secs=time.time())
        for key, value in flatten(config).items():
            if isinstance(value, int | float) and not isinstance(value, bool):
                start.hparams[key].number_value = value
            elif value is not None:
                start.hparams[key].string_value = value if isinstance(value, str) else json.dumps(value)
        content = plugin_data_pb2.HParamsPluginData(session_start_info=start)
        metadata = hparams_metadata.create_summary_metadata(content)
        self._write_record(hparams_metadata.SESSION_START_INFO_TAG, metadata, b"")

    def _write_record(self, tag: str, metadata: Any, content: bytes) -> None:
        self._write(
            summary=Summary(value=[Summary.Value(tag=tag, metadata=metadata, tensor=make_tensor_proto(content))])
        )

    def _write(self, **fields: Any) -> None:
        with naming(self._path):
            self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
            self._writer.flush()

    def __exit__(self, *_: object) -> None:
        with naming(self._path):
            self._writer.close()
