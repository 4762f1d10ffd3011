"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ..coverage.job import Progress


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
