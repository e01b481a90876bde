hydra:
  run:
    dir: .
  sweep:
    dir: ${folder:${out}}
    subdir: ''
  launcher:
    _target_: hydra._internal.core_plugins.basic_launcher.BasicLauncher
  sweeper:
    _target_: hydra._internal.core_plugins.basic_sweeper.BasicSweeper
    max_batch_size: null
    params: null
  help:
    app_name: ${hydra.job.name}
    header: '${hydra.help.app_name} is powered by Hydra.

      '
    footer: 'Powered by Hydra (https://hydra.cc)

      Use --hydra-help to view Hydra specific help

      '
    template: '${hydra.help.header}

      == Configuration groups ==

      Compose your configuration from those groups (group=option)


      $APP_CONFIG_GROUPS


      == Config ==

      Override anything in the config (foo.bar=value)


      $CONFIG


      ${hydra.help.footer}

      '
  hydra_help:
    template: 'Hydra (${hydra.runtime.version})

      See https://hydra.cc for more info.


      == Flags ==

      $FLAGS_HELP


      == Configuration groups ==

      Compose your configuration from those groups (For example, append hydra/job_logging=disabled
      to command line)


      $HYDRA_CONFIG_GROUPS


      Use ''--cfg hydra'' to Show the Hydra config.

      '
    hydra_help: ???
  hydra_logging:
    version: 1
    root: null
    disable_existing_loggers: false
  job_logging:
    version: 1
    root: null
    disable_existing_loggers: false
  env: {}
  mode: MULTIRUN
  searchpath: []
  callbacks: {}
  output_subdir: null
  overrides:
    hydra:
    - hydra.mode=MULTIRUN
    task:
    - model.hidden=[4]
    - optim.name=adam
    - td.games_per_round=4
    - log_every=40
    - eval.games=20
    - eval.every=200
    - eval.opponents=[pubeval]
    - threads=1
    - games=400
    - device=cpu
    - checkpoint_every=200
    - seed=0,1,2
    - out='sweep'
    - ++minutes=null
  job:
    name: command
    chdir: false
    override_dirname: ++minutes=null,checkpoint_every=200,device=cpu,eval.every=200,eval.games=20,eval.opponents=[pubeval],games=400,log_every=40,model.hidden=[4],optim.name=adam,out='sweep',seed=0,1,2,td.games_per_round=4,threads=1
    id: ???
    num: ???
    config_name: train
    env_set: {}
    env_copy: []
    config:
      override_dirname:
        kv_sep: '='
        item_sep: ','
        exclude_keys: []
  runtime:
    version: 1.3.8
    version_base: '1.3'
    cwd: /tmp/study
    config_sources:
    - path: hydra.conf
      schema: pkg
      provider: hydra
    - path: rlgames._configs
      schema: pkg
      provider: main
    - path: ''
      schema: structured
      provider: schema
    output_dir: ???
    choices:
      experiment: null
      hydra/env: default
      hydra/callbacks: null
      hydra/job_logging: none
      hydra/hydra_logging: none
      hydra/hydra_help: default
      hydra/help: default
      hydra/sweeper: basic
      hydra/launcher: basic
      hydra/output: default
  verbose: false
seed: 0
threads: 1
out: sweep
device: cpu
evaluator: auto
trust: []
games: 400
minutes: null
resume: null
init: null
checkpoint_every: 200
log_every: 40
model:
  encoding: tesauro
  body: mlp
  head: softmax
  hidden:
  - 4
  activation: squared_relu
  pruner: 0
  options: {}
td:
  target: returns
  lam: 0.7
  schedule: linear
  final_fraction: 0.2
  luck: false
  games_per_round: 4
optim:
  name: adam
  lr: 0.005
  schedule: linear
  final_fraction: 0.01
  betas:
  - 0.5
  - 0.99
  weight_decay: 0.03
  batch_size: 3072
  equity_weight: 5.0
  options: {}
eval:
  opponents:
  - pubeval
  every: 200
  games: 20
  stride:
    mcts: 5
  max_games:
    mcts: 200
  players:
    pubeval:
      name: pubeval
    mcts:
      name: mcts
      checkpoint: novice
      simulations: 40
      seconds: null
      exploration: null
      playout: auto
      solver: true
    random:
      name: random
    novice:
      name: network
      checkpoint: novice
    best:
      name: network
      checkpoint: best
