"""The reports of past jobs, and the day on which each room was last done."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ..rooms.file import ELSEWHERE
from ..support.files import write_files
from .progress.files import ProgressFiles, explained
from .report import Report

HISTORY_LENGTH = 500  # reports of each kind of job, so that trips and patrols push no sweep out
ENTRY_NAME = re.compile(r"(?P<number>\d{6,})_[\d-]+_(?P<kind>.+)\.json")


@dataclass(frozen=True)
class History:
    """A job has one report for each time that it ended or was killed."""

    reports: list[Report] = field(default_factory=list)  # oldest first
    unreadable: list[Path] = field(default_factory=list)

    def rooms_last_done(self) -> dict[str, str]:
        """Each room that has been done, with the day as YYYY-MM-DD."""
        days, counted = {}, set()
        for report in self.reports:
            for name in report.rooms_done:
                if (report.job, name) not in counted:  # a resumed job reports earlier work again
                    counted.add((report.job, name))
                    days[name] = f"{datetime.fromisoformat(report.ended):%Y-%m-%d}"
        return days

    def table(self) -> str:
        lines = [_line_of(report) for report in self.reports] or ["No job has been done yet."]
        lines += [f"cannot read {path}" for path in self.unreadable]
        days = self.rooms_last_done()
        names = sorted({room.name for report in self.reports for room in report.rooms})
        if names := [name for name in names if name != ELSEWHERE]:
            width = max(map(len, ["Room", *names]))
            lines += ["", f"{'Room':<{width}}  Last done"]
            lines += [f"{name:<{width}}  {days.get(name, 'not yet')}" for name in names]
        return "\n".join(lines)


def read_history(files: ProgressFiles) -> History:
    """A job that is running just now appears as `interrupted`. `Mission.history` knows better."""
    history = History()
    for path in _entries(files) or _only_report(files):
        try:
            report = Report.from_json(path.read_text(encoding="utf-8"))
            _line_of(report)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            history.unreadable.append(path)
        else:
            history.reports.append(report)
    return history


def new_entry(files: ProgressFiles, kind: str, date: float) -> Path:
    """Makes room for one more report, and returns its file.

    The entries are numbered, because the date is wrong on a robot that has just been switched on.
    """
    folder = files.reports_folder
    with explained(f"cannot keep reports in {folder}"):
        folder.mkdir(exist_ok=True)
        if not _entries(files):
            for path in _only_report(files):
                write_files({_entry(files, 0, path.stat().st_mtime, "earlier"): path.read_bytes()})
        entries = _entries(files)
        of_kind = [path for path in entries if _name_of(path)["kind"] == kind]
        for path in of_kind[: max(len(of_kind) + 1 - HISTORY_LENGTH, 0)]:
            path.unlink()
        for draft in folder.glob(".*.tmp"):  # of a process that was killed while it wrote
            draft.unlink()
    return _entry(files, _number_of(entries[-1]) + 1 if entries else 1, date, kind)


def _entry(files: ProgressFiles, number: int, date: float, kind: str) -> Path:
    return files.reports_folder / f"{number:06}_{datetime.fromtimestamp(date):%Y-%m-%d}_{kind}.json"


def _entries(files: ProgressFiles) -> list[Path]:
    paths = files.reports_folder.glob("*.json")
    return sorted((path for path in paths if ENTRY_NAME.fullmatch(path.name)), key=_number_of)


def _only_report(files: ProgressFiles) -> list[Path]:
    """A release that had no history has left its last report."""
    return [files.report_path] if files.report_path.is_file() else []


def _name_of(entry: Path) -> dict[str, str]:
    match = ENTRY_NAME.fullmatch(entry.name)
    assert match
    return match.groupdict()


def _number_of(entry: Path) -> int:
    return int(_name_of(entry)["number"])


def _line_of(report: Report) -> str:
    ended, minutes = datetime.fromisoformat(report.ended), report.seconds["total"] / 60
    return (
        f"{ended:%Y-%m-%d %H:%M}  {report.job:<8}  {report.algorithm:<12}  "
        f"{minutes:4.0f} min  {report.message}"
    )
