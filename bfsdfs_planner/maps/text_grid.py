"""Grids typed as text: one character a 1 m cell, the last line lowest.

The maps of the Moving AI search benchmarks are such grids, with a header and other symbols.
"""

import re

import numpy as np

from ..errors import InvalidMap
from ..model.geometry import XY
from ..model.gridmap import FREE, OCCUPIED, UNKNOWN, GridMap, check_size
from .scene import Scene

SYMBOLS = {**dict.fromkeys(".0SGF", FREE), **dict.fromkeys("#1", OCCUPIED), "?": UNKNOWN}
MOVING_AI_SYMBOLS = {**dict.fromkeys(".GS", FREE), **dict.fromkeys("@OTW", OCCUPIED)}
MOVING_AI_HEADER = re.compile(
    r"\s*type\s+\w+\s+height\s+(\d{1,9})\s+width\s+(\d{1,9})\s+map\b", re.IGNORECASE
)


def read_text_grid(text: str) -> Scene:
    """Blank lines are skipped, and cells may be set apart by spaces, tabs, commas or semicolons."""
    rows = {}
    for number, line in enumerate(text.upper().splitlines(), 1):
        cells = re.split(r"\s*[,;]\s*|\s", line.strip().rstrip(",;"))
        if len(cells) > 1:
            cells = [_symbol(cell, number) for cell in cells]
        if cells[0]:
            rows[number] = "".join(cells)
    grid_map = _grid_of_symbols(rows, SYMBOLS)
    start, goal, target = (_find(mark, list(rows.values())) for mark in "SGF")
    return Scene(grid_map, start, goal, target, is_text_grid=True)


def _symbol(cell: str, line: int) -> str:
    """Spreadsheets may put a cell in quotes, and NumPy writes 1 as 1.000000e+00."""
    cell = cell.strip('"')
    if len(cell) == 1:
        return cell
    if re.fullmatch(r"[01]\.0+(E[+-]0+)?", cell):
        return cell[0]
    found = f"{cell!r} between gaps or commas" if cell else "a gap among its cells"
    raise InvalidMap(
        f"line {line} has {found}; write one character for each cell, and . for a free one"
    )


def read_moving_ai(text: str) -> GridMap:
    header = MOVING_AI_HEADER.match(text)
    if not header:
        raise InvalidMap("a .map file begins with the lines: type octile, height H, width W, map")
    height, width = map(int, header.groups())
    check_size(width, height)
    lines = enumerate(text[header.end() :].splitlines(), header.group().count("\n") + 1)
    grid_map = _grid_of_symbols(
        {n: line.strip() for n, line in lines if line.strip()}, MOVING_AI_SYMBOLS
    )
    if grid_map.cells.shape != (height, width):
        rows, columns = grid_map.cells.shape
        raise InvalidMap(
            f"the header says {width} x {height} cells but there are {columns} x {rows}; "
            "is the file cut off?"
        )
    return grid_map


def _grid_of_symbols(rows: dict[int, str], symbols: dict[str, int]) -> GridMap:
    """The map drawn by rows of characters, which are given by line number, top row first."""
    width = len(next(iter(rows.values()), ""))
    check_size(width, len(rows))
    for number, row in rows.items():
        if unknown := set(row) - set(symbols):
            raise InvalidMap(
                f"line {number} has {min(unknown)!r}, which is no cell; use {' '.join(symbols)}"
            )
        if len(row) != width:
            raise InvalidMap(
                f"line {number} has {len(row)} cells but the first row has {width}; "
                "make all rows the same length"
            )
    values = np.zeros(128, dtype=np.int8)
    values[[ord(symbol) for symbol in symbols]] = list(symbols.values())
    codes = np.frombuffer("".join(rows.values()).encode(), dtype=np.uint8)
    return GridMap(values[codes].reshape(-1, width)[::-1], resolution=1.0)


def _find(mark: str, rows: list[str]) -> XY | None:
    if sum(row.count(mark) for row in rows) > 1:
        raise InvalidMap(f"the grid has more than one {mark}; keep one")
    places = [(row.index(mark) + 0.5, y + 0.5) for y, row in enumerate(rows[::-1]) if mark in row]
    return places[0] if places else None
