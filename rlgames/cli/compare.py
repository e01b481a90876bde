"""Play several players against one opponent, and measure the differences between them.

rlgames compare truncate=[1,2,5,11] candidates=[2,3,5] trials=[36,144]
rlgames compare checkpoint=novice plies=[0,2] candidates=[3,5,7]
rlgames compare 'players={deep:{name:lookahead},sampled:{name:rollout,truncate:5}}' luck=true
rlgames compare resume=runs/compare/FOLDER
"""

from rlgames.cli.command import Command
from rlgames.evaluation.series.comparison_settings import CompareSettings

COMMAND = Command("compare", __doc__, CompareSettings, resume="resume_comparison")
