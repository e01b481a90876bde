seed: 0
threads: null
out: format_1_comparison
device: auto
evaluator: auto
trust: []
game: backgammon
opponent:
  name: pubeval
games: 1024
luck: false
judge: best
cluster: null
checkpoint: best
plies:
- 0
- 2
candidates:
- 3
- 5
- 7
players:
  a:
    name: random
  b:
    name: pubeval
decision_games: 0
decision_trials: 300
