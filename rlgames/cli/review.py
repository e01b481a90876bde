"""Judge the moves and cube actions in people's match files, and write web pages of their mistakes.

rlgames review match.mat other.sgf third.xg
rlgames review FOLDER_OF_MATCHES
rlgames review match.mat player=network
rlgames review resume=runs/review/FOLDER
"""

from rlgames.cli.command import Command
from rlgames.evaluation.positions.review_settings import ReviewSettings

COMMAND = Command(
    "review", __doc__, ReviewSettings, resume="resume_review_or_fail", positional="files", function="review_or_fail"
)
