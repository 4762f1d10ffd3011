"""The text that the commands print, and the files that they write."""

import csv
import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..coverage.job import Progress
from ..coverage.left_out import LeftOut
from ..coverage.metrics import Metrics, describe_coverage
from ..division.team_plan import TeamMetrics, TeamPlan
from ..errors import InvalidInput
from ..maps import Scene
from ..maps.map_server import map_files
from ..model.gridmap import GridMap
from ..planning.plan import Plan
from ..rooms.figures import room_lines
from ..support.files import check_writable, write_files

# The columns of the table: a metric, its heading, and how to show it.
COLUMNS = (
    ("length", "length", "{:.2f} m"),
    ("turns", "turns", "{}"),
    ("estimated_time", "driving", "{:.0f} s"),
    ("floor_coverage", "covered", "{:.1%}"),
    ("coverage", "of in reach", "{:.1%}"),
    ("overlap", "overlap", "{:.0%}"),
    ("missed_area", "missed", "{:.2f} m²"),
    ("unreachable_area", "out of reach", "{:.2f} m²"),
    ("target_found", "target found", "{}"),
    ("nodes_expanded", "expanded", "{:,}"),
    ("planning_time", "planning", "{:.4f} s"),
)
POSE_COLUMNS = ["x", "y", "yaw", "working"]
PARTS_FOR_EACH_PLAN = 3  # of those left out, under a table


def say(text: str) -> None:
    """Print, and carry on if the reader has seen enough and closed the pipe, as `head` does."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on the terminal, once planning has taken half a second."""
    layout = "{percentage:3.0f}%|{bar}| {desc}"
    with tqdm(
        total=1.0, bar_format=layout, delay=0.5, leave=False, disable=None, miniters=0
    ) as bar:

        def show(share: float, stage: str) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(share - bar.n)

        yield show


def summary(plan: Plan) -> str:
    shown = {"algorithm": plan.settings.algorithm, **_shown(plan)}
    shown |= coverage_shown(plan.metrics)
    shown.pop("of in reach", None)
    rooms = room_lines(plan.metrics.rooms)
    return "\n".join([*headed(shown), *rooms, *parts_lines(plan.metrics.left_out)])


def coverage_shown(metrics: Metrics | TeamMetrics) -> dict[str, str]:
    if metrics.floor_coverage is None or metrics.coverage is None:
        return {}
    return {"covered": describe_coverage(metrics.floor_coverage, metrics.coverage)}


def headed(shown: dict[str, str]) -> list[str]:
    return [f"{heading:<13}{value}" for heading, value in shown.items()]


def aligned(rows: list[list[str]]) -> list[str]:
    """The lines of a table, with its first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]


def parts_lines(parts: Sequence[object]) -> list[str]:
    return ["The largest parts left out:", *(f"  {part}" for part in parts)] if parts else []


def table(plans: list[Plan]) -> str:
    shown = [_shown(plan) for plan in plans]
    headings = [heading for _, heading, _ in COLUMNS if any(heading in row for row in shown)]
    rows = [["algorithm", *headings]]
    for plan, row in zip(plans, shown, strict=True):
        rows.append([plan.settings.algorithm, *(row.get(heading, "-") for heading in headings)])
    lines = aligned(rows)
    if "covered" in headings:
        lines.append('"covered" is a share of all free floor; the next, of what the tool reaches.')
    return "\n".join([*lines, *_left_out_lines(plans)])


def _left_out_lines(plans: list[Plan]) -> list[str]:
    """The largest parts that are not covered. One that several plans share is listed once."""
    algorithms_of: dict[LeftOut, list[str]] = {}
    for plan in plans:
        for part in plan.metrics.left_out[: None if len(plans) == 1 else PARTS_FOR_EACH_PLAN]:
            algorithms_of.setdefault(part, []).append(plan.settings.algorithm)
    lines = []
    for part in sorted(algorithms_of, key=lambda part: -part.area):
        by = f" ({', '.join(algorithms_of[part])})" if len(plans) > 1 else ""
        lines.append(f"{part}{by}")
    return parts_lines(lines)


def _shown(plan: Plan) -> dict[str, str]:
    metrics = plan.metrics.as_dict()
    return {head: form.format(metrics[name]) for name, head, form in COLUMNS if name in metrics}


class Outputs:
    """The files to write. They are checked before planning, and written together after it."""

    def __init__(self, arguments: Namespace, sources: list[Path], covered: Scene | None) -> None:
        """`sources` are the files that are read, but for those of the `covered` grid."""
        self.is_table = arguments.command == "compare"
        self.data = checked_output(arguments.output, "--output", (".json", ".csv"))
        self.image = checked_output(arguments.image, "--image", (".png", ".svg", ".gif"))
        self.covered = checked_output(arguments.save_covered, "--save-covered", (".yaml", ".yml"))
        self.paths = [path for path in (self.data, self.image, self.covered) if path]

        if self.covered:  # it may replace the --covered grid, which it includes
            refuse_overwriting([self.covered, self.covered.with_suffix(".pgm")], sources)
        sources = [*sources, *(covered.files if covered else ())]
        refuse_overwriting(filter(None, (self.data, self.image)), sources)

    def write(self, plans: list[Plan], backdrop: dict[str, Any], **more: Any) -> None:
        """`backdrop` is what the picture shows, and `more` goes into a plan's JSON file."""
        text = ""
        if self.data and self.is_table:
            text = _table_file(plans, self._is_json)
        elif self.data:
            text = json.dumps(_as_dict(plans[0]) | more) if self._is_json else _plan_csv(plans[0])
        self._write(text, plans, backdrop, plans[0].covered)

    def write_team(
        self,
        team: TeamPlan,
        backdrop: dict[str, Any],
        of_each: Sequence[dict[str, Any]] = (),
        **more: Any,
    ) -> None:
        """The same for several robots. `of_each` has more keys for each robot's entry."""
        text = ""
        if self.data and self._is_json:
            extras = of_each or [{}] * len(team.plans)
            robots = [
                _as_dict(plan) | extra for plan, extra in zip(team.plans, extras, strict=True)
            ]
            text = json.dumps({"robots": robots, "metrics": team.metrics.as_dict(), **more})
        elif self.data:
            text = _team_csv(team)
        self._write(text, team, backdrop, team.covered)

    @property
    def _is_json(self) -> bool:
        return self.data is not None and self.data.suffix.lower() == ".json"

    def _write(
        self,
        text: str,
        plans: list[Plan] | TeamPlan,
        backdrop: dict[str, Any],
        covered: GridMap | None,
    ) -> None:
        contents = {self.data: text.encode()} if self.data else {}
        if self.image:
            from ..render import Backdrop, picture  # matplotlib takes half a second to load

            contents[self.image] = picture(
                Backdrop(**backdrop), plans, self.image.suffix[1:].lower()
            )
        if self.covered and covered:
            contents |= map_files(covered, self.covered, self.covered.with_suffix(".pgm"))
        write_files(contents)

    def announce(self) -> None:
        for path in self.paths:
            say(f"Wrote {path}")


def checked_output(path: Path | None, flag: str, suffixes: tuple[str, ...]) -> Path | None:
    if path:
        if path.suffix.lower() not in suffixes:
            raise InvalidInput(f"{flag} {path}: end the name with {' or '.join(suffixes)}")
        check_writable(path)
    return path


def refuse_overwriting(outputs: Iterable[Path], sources: list[Path]) -> None:
    for output in outputs:
        if os.path.exists(output) and any(output.samefile(source) for source in sources):
            raise InvalidInput(
                f"{output} is part of a map being read, or the rooms file; choose another name"
            )


def _as_dict(plan: Plan) -> dict[str, Any]:
    poses, working = plan.poses.tolist(), plan.working.tolist()
    return {"poses": poses, "working": working, "metrics": plan.metrics.as_dict()}


def _pose_rows(plan: Plan) -> list[list[Any]]:
    poses, working = plan.poses.tolist(), plan.working.tolist()
    return [[*pose, int(is_on)] for pose, is_on in zip(poses, [*working, False], strict=True)]


def _plan_csv(plan: Plan) -> str:
    return _csv([POSE_COLUMNS, *_pose_rows(plan)])


def _team_csv(team: TeamPlan) -> str:
    """Robots are numbered from 1."""
    rows = [[n, *row] for n, plan in enumerate(team.plans, start=1) for row in _pose_rows(plan)]
    return _csv([["robot", *POSE_COLUMNS], *rows])


def _table_file(plans: list[Plan], as_json: bool) -> str:
    rows = [{"algorithm": plan.settings.algorithm, **plan.metrics.as_dict()} for plan in plans]
    if as_json:
        return json.dumps(rows, indent=2)
    names = list(dict.fromkeys(name for row in rows for name in row if name != "rooms"))
    return _csv([names, *([row.get(name) for name in names] for row in rows)])


def _csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
