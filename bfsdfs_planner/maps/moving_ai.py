"""The maps of the Moving AI search benchmarks."""

import re

from ..errors import InvalidMap
from ..model.gridmap import FREE, OCCUPIED, GridMap, check_size
from .text_grid import grid_of_symbols

SYMBOLS = {**dict.fromkeys(".GS", FREE), **dict.fromkeys("@OTW", OCCUPIED)}
HEADER = re.compile(
    r"\s*type\s+\w+\s+height\s+(\d{1,9})\s+width\s+(\d{1,9})\s+map\b", re.IGNORECASE
)


def read_moving_ai(text: str) -> GridMap:
    header = HEADER.match(text)
    if not header:
        raise InvalidMap("a .map file begins with the lines: type octile, height H, width W, map")
    height, width = map(int, header.groups())
    check_size(width, height)
    lines = enumerate(text[header.end() :].splitlines(), header.group().count("\n") + 1)
    grid_map = grid_of_symbols({n: line.strip() for n, line in lines if line.strip()}, SYMBOLS)
    if grid_map.cells.shape != (height, width):
        rows, columns = grid_map.cells.shape
        raise InvalidMap(
            f"the header says {width} x {height} cells but there are {columns} x {rows}; "
            "is the file cut off?"
        )
    return grid_map
