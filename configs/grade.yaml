defaults:
  - run
  - _self_
  - player: network
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# player=network chooses the player, and player.KEY sets it up.
game: backgammon
positions: ???    # a JSON Lines file of positions with the value of each move
