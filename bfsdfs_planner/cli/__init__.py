"""The `bfsdfs` command."""

import os
import sys
from collections.abc import Sequence

from ..errors import InvalidInput, PlanningError
from .arguments import build_parser
from .commands import COMMANDS

PLANNED, NO_PLAN, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    try:
        _run(argv)
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Commands write their files before they print.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except PlanningError as error:
        print("bfsdfs:", " ".join(str(error).splitlines()), file=sys.stderr)
        return BAD_INPUT if isinstance(error, InvalidInput) else NO_PLAN
    except KeyboardInterrupt:
        print("bfsdfs: interrupted", file=sys.stderr)
        return INTERRUPTED
    return PLANNED


def _run(argv: Sequence[str] | None) -> None:
    try:
        arguments = build_parser().parse_args(argv)
        COMMANDS[arguments.command](arguments)
    finally:
        sys.stdout.flush()  # so that a closed pipe shows here, and not while Python exits
