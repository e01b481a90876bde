# @package _global_
# The shipped `novice`: 80 units, stopped as soon as they are level with pubeval.
games: 8_500
model:
  hidden: [80]
td:
  schedule: constant
optim:
  schedule: constant
