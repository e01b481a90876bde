seed: 0
threads: 1
out: money
device: auto
evaluator: auto
trust: []
game: backgammon
match_equities: null
cube: true
jacoby: false
match_length: null
games: 1200
matches: null
luck: false
judge: best
random_turns: 0
cluster: null
opponent:
  name: pubeval
half_width: null
player:
  name: network
  checkpoint: best
  prune: false
export: null
better_by: null
error_rate: 0.05
exact: false
