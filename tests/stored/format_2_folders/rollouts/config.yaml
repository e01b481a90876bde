seed: 0
threads: 1
out: rollouts
device: auto
evaluator: auto
trust: []
game: backgammon
match_equities: null
cube: false
jacoby: false
match_length: null
games: 24
matches: null
luck: false
judge: best
random_turns: 0
cluster: null
opponent:
  name: pubeval
half_width: null
checkpoint: novice
plies: []
candidates:
- 2
truncate:
- 1
- 2
trials:
- 4
players: null
decision_games: null
decision_trials: 4
baseline: null
correction: none
