seed: 0
threads: 1
out: match
device: cpu
evaluator: auto
trust: []
game: backgammon
opponent:
  name: pubeval
games: 20
luck: false
judge: best
cluster: null
player:
  name: network
  checkpoint: novice
  prune: false
export: null
