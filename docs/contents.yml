root: README
subtrees:
  - caption: Start
    entries:
      - file: docs/tutorial
      - file: docs/games
      - file: notebooks/README
      - file: docs/glossary
  - caption: Use
    entries:
      - file: docs/training
        entries:
          - file: docs/td
          - file: docs/alphazero
          - file: docs/ppo
          - file: docs/distill
      - file: docs/curves
      - file: docs/reports
      - file: docs/comparing
      - file: docs/benchmark
      - file: docs/players
      - file: docs/cube
      - file: docs/review
      - file: docs/scaling
  - caption: Extend
    entries:
      - file: docs/python
      - file: docs/extending
      - file: docs/algorithms
      - file: docs/new-game
  - caption: Evidence
    entries:
      - file: docs/results
      - file: docs/methods
  - caption: Reference
    entries:
      - file: docs/config
      - file: docs/api
      - file: docs/files
      - file: docs/architecture
      - file: CONTRIBUTING
        entries:
          - file: tests/data/README
      - file: CHANGELOG
