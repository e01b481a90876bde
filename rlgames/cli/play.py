"""Play a game yourself, in the terminal.

rlgames play
rlgames play opponent=lookahead
rlgames play game=connect_four opponent.simulations=200
"""

from omegaconf import OmegaConf

from rlgames.cli.command import Command
from rlgames.evaluation.settings import PlaySettings, any_seed

OmegaConf.register_new_resolver("any_seed", any_seed, replace=True)  # for a seed in a user's own config

COMMAND = Command("play", __doc__, PlaySettings)
