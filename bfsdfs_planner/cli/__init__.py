"""The `bfsdfs` command."""

import io
import sys
from collections.abc import Sequence

from ..errors import InvalidInput, PlanningError
from .arguments import build_parser
from .commands import COMMANDS

PLANNED, NO_PLAN, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may lack ² or a room's letters
        sys.stdout.reconfigure(errors="replace")
    try:
        arguments = build_parser().parse_args(argv)
        COMMANDS[arguments.command](arguments)
    except PlanningError as error:
        print("bfsdfs:", " ".join(str(error).splitlines()), file=sys.stderr)
        return BAD_INPUT if isinstance(error, InvalidInput) else NO_PLAN
    except KeyboardInterrupt:
        print("bfsdfs: interrupted", file=sys.stderr)
        return INTERRUPTED
    return PLANNED
