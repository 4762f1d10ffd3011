"""Publishes a bundled map, or any map file."""

from nav_msgs.msg import OccupancyGrid

from ...maps import load_map
from ..declared import MockMapOptions
from ..messages import to_grid
from ..parameters import Parameters
from ..runtime import LATCHED, BaseNode, run


class MockMapNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("mock_map_publisher")
        self._options = Parameters(self, MockMapOptions, lambda _: self._load(), fixed=["period"])
        period = self._options.value.period
        self._publisher = self.create_publisher(OccupancyGrid, "map", 1 if period else LATCHED)
        self._load()
        if period:
            self.every(period, self._publish)

    def _load(self) -> None:
        options = self._options.value
        self._grid_map = load_map(options.map, datum=options.datum or None)
        self.get_logger().info(f"publishing {self._grid_map}")
        self._publish()

    def _publish(self) -> None:
        self._publisher.publish(to_grid(self._grid_map, self.header(self._options.value.map_frame)))


def main() -> int:
    return run(MockMapNode)
