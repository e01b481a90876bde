# Hydra itself writes nothing but a sweep's multirun.yaml. The keys of the commands come from their settings classes.
hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "${folder:${out}}", subdir: ""}
  job: {chdir: false}
