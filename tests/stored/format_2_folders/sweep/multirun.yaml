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
    - ++model.hidden=[8]
    - ++td.games_per_round=20
    - ++log_every=100
    - ++games=400
    - ++checkpoint_every=200
    - ++threads=1
    - ++optim.name=adam
    - ++eval.opponents=[pubeval]
    - ++eval.every=200
    - ++eval.games=20
    - ++seed=0,1,2
    - ++out='sweep'
    - ++minutes=null
  job:
    name: train
    chdir: false
    override_dirname: ++checkpoint_every=200,++eval.every=200,++eval.games=20,++eval.opponents=[pubeval],++games=400,++log_every=100,++minutes=null,++model.hidden=[8],++optim.name=adam,++out='sweep',++seed=0,1,2,++td.games_per_round=20,++threads=1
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
    cwd: /tmp/rlgames/work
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
seed: ${default:train,seed}
threads: 1
out: sweep
device: ${default:train,device}
evaluator: ${default:train,evaluator}
trust: ${default:train,trust}
game: ${default:train,game}
algorithm: ${default:train,algorithm}
options: ${default:train,options}
games: 400
minutes: null
init: ${default:train,init}
grow: ${default:train,grow}
extend: ${default:train,extend}
tag: ${default:train,tag}
checkpoint_every: 200
log_every: 100
share_learning: ${default:train,share_learning}
model:
  encoding: ${default:train,model.encoding}
  body: ${default:train,model.body}
  head: ${default:train,model.head}
  hidden:
  - 8
  activation: ${default:train,model.activation}
  pruner: ${default:train,model.pruner}
  options: ${default:train,model.options}
  policy: ${default:train,model.policy}
  cube: ${default:train,model.cube}
td:
  target: ${default:train,td.target}
  lam: ${default:train,td.lam}
  schedule: ${default:train,td.schedule}
  final_fraction: ${default:train,td.final_fraction}
  luck: ${default:train,td.luck}
  games_per_round: 20
  epsilon: ${default:train,td.epsilon}
  temperature: ${default:train,td.temperature}
  replay: ${default:train,td.replay}
  starts: ${default:train,td.starts}
  opponent: ${default:train,td.opponent}
  symmetries: ${default:train,td.symmetries}
  games_at_once: ${default:train,td.games_at_once}
  random_turns: ${default:train,td.random_turns}
  reuse: ${default:train,td.reuse}
  starts_share: ${default:train,td.starts_share}
  rivals: ${default:train,td.rivals}
alphazero:
  simulations: ${default:train,alphazero.simulations}
  root: ${default:train,alphazero.root}
  exploration: ${default:train,alphazero.exploration}
  noise: ${default:train,alphazero.noise}
  noise_concentration: ${default:train,alphazero.noise_concentration}
  temperature: ${default:train,alphazero.temperature}
  temperature_turns: ${default:train,alphazero.temperature_turns}
  solver: ${default:train,alphazero.solver}
  reuse: ${default:train,alphazero.reuse}
optim:
  name: adam
  lr: ${default:train,optim.lr}
  schedule: ${default:train,optim.schedule}
  final_fraction: ${default:train,optim.final_fraction}
  betas: ${default:train,optim.betas}
  weight_decay: ${default:train,optim.weight_decay}
  batch_size: ${default:train,optim.batch_size}
  equity_weight: ${default:train,optim.equity_weight}
  options: ${default:train,optim.options}
  clip: ${default:train,optim.clip}
  warm_up: ${default:train,optim.warm_up}
eval:
  opponents:
  - pubeval
  every: 200
  games: 20
  stride:
    mcts: ${default:train,eval.stride.mcts}
  max_games:
    mcts: ${default:train,eval.max_games.mcts}
  players:
    pubeval:
      name: ${default:train,eval.players.pubeval.name}
    mcts:
      name: ${default:train,eval.players.mcts.name}
      checkpoint: ${default:train,eval.players.mcts.checkpoint}
      simulations: ${default:train,eval.players.mcts.simulations}
    random:
      name: ${default:train,eval.players.random.name}
    novice:
      name: ${default:train,eval.players.novice.name}
      checkpoint: ${default:train,eval.players.novice.checkpoint}
    best:
      name: ${default:train,eval.players.best.name}
      checkpoint: ${default:train,eval.players.best.checkpoint}
  points: ${default:train,eval.points}
  max_share: ${default:train,eval.max_share}
  positions: ${default:train,eval.positions}
  exact: ${default:train,eval.exact}
resume: ${default:train,resume}
