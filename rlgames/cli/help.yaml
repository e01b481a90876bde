# What --help says of each command, above its keys.
train:
  summary: train a network by TD(λ) self-play, or by an algorithm of your own
  examples: |-
    rlgames train
    rlgames train minutes=1 td.lam=0.7 model.hidden=[80]
    rlgames train game=tic_tac_toe
    rlgames train resume=runs/train/FOLDER
    rlgames train extend=runs/train/FOLDER games=100000

evaluate:
  summary: play a match between two players, in pairs of games with the same dice and swapped seats
  examples: |-
    rlgames evaluate
    rlgames evaluate player.checkpoint=runs/train/FOLDER games=40000
    rlgames evaluate player=pubeval opponent=random
    rlgames evaluate opponent=gnubg match_length=7 matches=200 luck=true
    rlgames evaluate half_width=0.01
    rlgames evaluate player.checkpoint=runs/train/FOLDER opponent=network better_by=0.05
    rlgames evaluate game=hypergammon_2 player=perfect exact=true
    rlgames evaluate resume=runs/evaluate/FOLDER

compare:
  summary: tell several players apart, by their PR on a benchmark and by games against one opponent
  examples: |-
    rlgames compare truncate=[1,2,5,11] candidates=[2,3,5] trials=[36,144]
    rlgames compare checkpoint=novice plies=[0,2] candidates=[3,5,7]
    rlgames compare 'players={deep:{name:lookahead},sampled:{name:rollout,truncate:5}}' luck=true
    rlgames compare resume=runs/compare/FOLDER

tournament:
  summary: play all pairings of some checkpoints and players, and rate them
  examples: |-
    rlgames tournament random pubeval novice best runs/train/FOLDER
    rlgames tournament pubeval runs/train/FOLDER all_checkpoints=true anchor=pubeval
    rlgames tournament resume=runs/tournament/FOLDER

grade:
  summary: mark a player's choices on positions with known answers, by default the shipped benchmark
  examples: |-
    rlgames grade player=lookahead
    rlgames grade player.checkpoint=runs/train/FOLDER positions=FILE.jsonl

label:
  summary: have a judge value every legal move of some decisions, and write a file for grade
  examples: |-
    rlgames label decisions=500
    rlgames label positions=FILE player.truncate=15 player.trials=1296
    rlgames label decisions=100000 player=lookahead drawn_from=pubeval
    rlgames label resume=runs/label/FOLDER

analyze:
  summary: show a position and rank its moves, or with no dice value it and give the cube action
  examples: |-
    rlgames analyze position=4HPwATDgc/ABMA dice=31 player=lookahead
    rlgames analyze position=XGID=-b----E-C---eE---c-e----B-:1:1:1:00:2:4:0:7:10
    rlgames analyze game=connect_four position=4453 player=mcts player.seconds=2

play:
  summary: play a game yourself, in the terminal
  examples: |-
    rlgames play
    rlgames play opponent=lookahead
    rlgames play game=connect_four opponent.simulations=200

review:
  summary: judge the moves and cube actions in people's match files, and write web pages of their mistakes
  examples: |-
    rlgames review match.mat other.sgf third.xg
    rlgames review FOLDER_OF_MATCHES
    rlgames review match.mat player=network
    rlgames review resume=runs/review/FOLDER

report:
  summary: turn the training runs in and below some folders into a table and learning curves
  examples: |-
    rlgames report runs/train/SWEEP
    rlgames report first second against=mcts out=figures
