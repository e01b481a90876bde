"""Judge the moves and cube actions in people's match files, and write a web page of their mistakes.

rlgames review match.mat other.txt
rlgames review match.mat player=network
"""

from rlgames.cli.command import Command
from rlgames.evaluation.review_settings import ReviewSettings

COMMAND = Command("review", __doc__, ReviewSettings, positional="files", function="review_or_fail")
