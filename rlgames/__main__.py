import sys

from rlgames.cli.main import main

sys.exit(main())
