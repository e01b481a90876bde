defaults:
  - run
  - _self_
  - opponent: pubeval
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# opponent=pubeval chooses the opponent, and opponent.KEY sets it up.
game: backgammon
games: 1_000            # for each row; an even number
checkpoint: best        # for the grid, and for labelled players that name none
plies: [0, 2]           # the grid: one row for 0 plies, and one for each other depth and number of candidates
candidates: [3, 5, 7]
players: null           # or, in place of the grid: {LABEL: {name: PLAYER, KEY: VALUE}, ...}
luck: false             # also give luck-adjusted figures
judge: best             # the checkpoint that judges luck
decision_games: null    # games to take decisions from; null is a quarter of games if all rows use a network
decision_trials: 300    # games played on from each disputed move
cluster: null           # the address of a Dask scheduler, to play on its workers
resume: null            # a comparison's folder, to go on with it
