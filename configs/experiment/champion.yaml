# @package _global_
# The champion's first stage, `best_1`: a large network behind a pruner, learning from returns that are free of luck.
games: 1_400_000
checkpoint_every: 50_000
model:
  hidden: [384, 192, 128]
  pruner: 64
td:
  lam: 0.7
  final_fraction: 0.3
  luck: true
  games_per_round: 120
optim:
  lr: 0.003
  betas: [0.6, 0.99]
  weight_decay: 0.04
  batch_size: 1536
  equity_weight: 6
eval:
  opponents: [pubeval]
  every: 100_000
