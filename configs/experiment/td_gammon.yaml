# @package _global_
# Tesauro's method: 80 sigmoid units, sigmoid outputs, and a plain gradient step along the traces after every move.
games: 100_000
model:
  head: sigmoid
  hidden: [80]
  activation: sigmoid
td:
  target: traces
  lam: 0.7
  schedule: constant
optim:
  name: sgd
  lr: 0.1
  schedule: constant
  betas: [0, 0]
  weight_decay: 0
  batch_size: 1
  equity_weight: 0
eval:
  every: 10_000
