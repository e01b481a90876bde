# @package _global_
# The model and targets of experiment=champion, at sizes for a GPU. The device is still chosen by `device`.
games: 20_000_000
checkpoint_every: 1_000_000
log_every: 40_000
model:
  hidden: [384, 192, 128]
  pruner: 64
td:
  lam: 0.7
  final_fraction: 0.3
  luck: true
  games_per_round: 2048
  games_at_once: 16_384
optim:
  lr: 0.007
  betas: [0.6, 0.99]
  weight_decay: 0.04
  batch_size: 12_288
  equity_weight: 6
eval:
  opponents: [pubeval]
