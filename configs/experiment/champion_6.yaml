# @package _global_
# The champion's sixth stage. It widens `best_2`, adds its blind spots to the starts, and begins a second fall of the rate.
experiment: champion_2
init: best_2
seed: 6
games: 680_160
checkpoint_every: 12_000
model:
  hidden: [896, 320, 128]
  pruner: 256
td:
  starts: runs/champion_starts.txt
  starts_share: 0.2
optim:
  lr: 0.0008
  final_fraction: 0.92518
  warm_up: 0.026464
