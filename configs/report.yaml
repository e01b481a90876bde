defaults:
  - run
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

folders: []         # training runs, or folders above them; words that are not key=value go here
against: pubeval    # the label, from the runs' eval.opponents, whose matches are shown
