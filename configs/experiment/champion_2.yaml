# @package _global_
# The champion's second stage. It widens the network of `experiment=champion`, and also learns from rivals and from rare
# starts. The learning rate begins a steady fall, which the later stages carry on.
init: best_1
grow: true
seed: 2
games: 480_000
checkpoint_every: 40_000
model:
  hidden: [640, 256, 128]
  pruner: 128
td:
  lam: 0.7
  schedule: constant
  luck: true
  rivals: 60
  games_per_round: 120
  replay: 100
  starts: shipped:rare
  starts_share: 0.12
optim:
  lr: 0.0015
  final_fraction: 0.82
  warm_up: 0.02
  betas: [0.8, 0.99]
  weight_decay: 0.02
  batch_size: 3072
  equity_weight: 6
eval:
  opponents: []
