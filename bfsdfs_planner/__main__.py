"""`python -m bfsdfs_planner` is the `bfsdfs` command."""

import sys

from .cli import main

sys.exit(main())
