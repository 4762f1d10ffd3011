"""Writes files whole or not at all."""

import glob
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from ..errors import InvalidInput


def check_writable(path: Path) -> None:
    """Refuse early what would fail after the work is done."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise InvalidInput(f"cannot write {path}: it is a folder; give a file name")
    if not os.path.isdir(folder):
        raise InvalidInput(f"cannot write {path}: its folder does not exist; create it first")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InvalidInput(f"cannot write {path}: permission denied; choose another place")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Put every file on disk under a temporary name, and only then rename them, in order."""
    staged: dict[Path, Path] = {}
    try:
        for path, data in contents.items():
            check_writable(path)
            target = path.resolve()
            draft = target.with_name(f"{_draft_stem(target)}{secrets.token_hex(8)}.tmp")
            with draft.open("xb") as file:
                staged[draft] = target
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for draft, path in staged.items():
            draft.replace(path)
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}; choose another place") from None
    finally:
        for draft in staged:
            draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Remove the temporary files that a process left when it was killed while writing this one."""
    target = path.resolve()
    for draft in target.parent.glob(f"{glob.escape(_draft_stem(target))}{'?' * 16}.tmp"):
        draft.unlink(missing_ok=True)


def _draft_stem(target: Path) -> str:
    return f".{target.name[:50]}."  # short enough that any name which fits has a draft that does
