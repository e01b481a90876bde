seed: 0
threads: 1
out: comparison
device: cpu
evaluator: auto
trust: []
game: backgammon
opponent:
  name: pubeval
games: 200
luck: false
judge: best
cluster: null
checkpoint: novice
plies:
- 0
- 1
candidates:
- 2
players: null
decision_games: 4
decision_trials: 2
