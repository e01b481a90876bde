# @package _global_
# The champion's eighth stage. The rate goes on falling, and the starts gain the seventh stage's blind spots.
experiment: champion_6
init: runs/champion_7
seed: 8
games: 864_000
optim:
  lr: 0.000577
  final_fraction: 0.79
  warm_up: 0.005
