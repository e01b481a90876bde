defaults:
  - run
  - _self_
  - opponent: network
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# opponent=NAME chooses the opponent, and opponent.KEY sets it up. It is network in backgammon, and else mcts.
game: backgammon
first: auto         # you or opponent; auto is by lot in backgammon, and otherwise you
position: null      # to start from: a Position ID or XGID, or the moves played (4453)
seed: ${any_seed:}  # here, new dice each time unless you give one
