defaults:
  - run
  - _self_
  - player: network
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# player=network chooses the player, and player.KEY sets it up.
game: backgammon
position: null    # a Position ID or XGID, or the moves played (4453); null is the start
dice: null        # 31, 3-1 or [3,1]; null takes them from the position
