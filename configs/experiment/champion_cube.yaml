# @package _global_
# The shipped `best_cube`: the champion's cube for money play, learnt while its network stays as it is.
algorithm: cube
init: best_2
seed: 6
games: 50_000
model:
  cube: 128
td:
  starts: shipped:rare
  starts_share: 0.12
