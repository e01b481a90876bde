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
    - ++match_length=3
    - ++matches=20
    - opponent=network
    - ++opponent.checkpoint='novice'
    - ++threads=1
    - ++seed=0,1,2
    - ++out='sweep_of_matches'
  job:
    name: evaluate
    chdir: false
    override_dirname: ++match_length=3,++matches=20,++opponent.checkpoint='novice',++out='sweep_of_matches',++seed=0,1,2,++threads=1,opponent=network
    id: ???
    num: ???
    config_name: evaluate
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
      opponent: network
      player: null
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
seed: ${default:evaluate,seed}
threads: 1
out: sweep_of_matches
device: ${default:evaluate,device}
evaluator: ${default:evaluate,evaluator}
trust: ${default:evaluate,trust}
game: ${default:evaluate,game}
match_equities: ${default:evaluate,match_equities}
cube: ${default:evaluate,cube}
jacoby: ${default:evaluate,jacoby}
match_length: 3
games: ${default:evaluate,games}
matches: 20
luck: ${default:evaluate,luck}
judge: ${default:evaluate,judge}
random_turns: ${default:evaluate,random_turns}
cluster: ${default:evaluate,cluster}
opponent:
  name: network
  checkpoint: novice
  prune: ${default:evaluate,opponent.prune}
half_width: ${default:evaluate,half_width}
player:
  name: ${default:evaluate,player.name}
  checkpoint: ${default:evaluate,player.checkpoint}
  prune: ${default:evaluate,player.prune}
export: ${default:evaluate,export}
better_by: ${default:evaluate,better_by}
error_rate: ${default:evaluate,error_rate}
exact: ${default:evaluate,exact}
resume: ${default:evaluate,resume}
