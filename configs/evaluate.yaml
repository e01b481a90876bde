defaults:
  - run
  - _self_
  - player: network
  - opponent: pubeval
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# player=network and opponent=pubeval choose the players; player.KEY and opponent.KEY set them up.
game: backgammon
games: 10_000     # an even number
luck: false       # also give luck-adjusted figures
judge: best       # the checkpoint that judges luck
cluster: null     # the address of a Dask scheduler, to play on its workers
export: null      # FILE.mat, to write the games in the Jellyfish match format
resume: null      # a match's folder, to go on with it
