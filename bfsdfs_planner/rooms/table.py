"""The table of rooms that a plan's summary and a mission's report share."""

from collections.abc import Iterable, Sequence

Row = tuple[str, float, float, float, Sequence[object]]  # name, m², share, seconds, parts left


def room_lines(rows: Iterable[Row]) -> list[str]:
    rows = list(rows)
    if not rows:
        return []
    width = max(len("room"), *(len(row[0]) for row in rows))
    lines = [f"{'room':<{width}}  {'area':>9}  covered  {'time':>7}  largest part left"]
    for name, area, share, seconds, left in rows:
        figures = f"{name:<{width}}  {area:>6.1f} m²  {share:>7.1%}  {seconds:>5.0f} s"
        lines.append(f"{figures}  {left[0]}" if left else figures)
    return lines
