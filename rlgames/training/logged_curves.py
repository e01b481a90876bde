"""The curves in a run's TensorBoard files. Reports never come from them, but for runs of the first release."""

from pathlib import Path

import numpy as np

from rlgames.inputs import require_within

_MOST_MEGABYTES = 2000


def read_scalars(folder: Path) -> dict[str, dict[int, float]]:
    """A run's curves by tag and step. Each value is the shortest decimal that gives the stored float32."""
    from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator  # slow to import

    for path in folder.glob("*tfevents*"):
        require_within(path, _MOST_MEGABYTES)
    events = EventAccumulator(str(folder), size_guidance={SCALARS: 0}).Reload()
    return {
        tag: {point.step: float(str(np.float32(point.value))) for point in events.Scalars(tag)}
        for tag in events.Tags()[SCALARS]
    }
