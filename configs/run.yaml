# The keys of every command. Hydra itself writes nothing but a sweep's multirun.yaml.
hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "${folder:${out}}", subdir: ""}
  job: {chdir: false}

seed: 0
threads: null     # null is one for each core
out: null         # a new or empty folder (under --multirun, the parent of the runs, new or not); null makes one under runs/
device: auto      # auto, cpu, cuda, or any torch device
evaluator: auto   # fused (CPU only) or torch; auto is fused wherever that can run
trust: []         # own code, as FILE.py:NAME, that checkpoints and resumed folders may use
