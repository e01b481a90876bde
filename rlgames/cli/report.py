"""Turn the training runs in and below some folders into a table and learning curves, with intervals over seeds.

rlgames report runs/train/SWEEP
rlgames report first second against=mcts out=figures
"""

from rlgames.cli.command import Command
from rlgames.training.settings import ReportSettings

COMMAND = Command("report", __doc__, ReportSettings, positional="folders")
