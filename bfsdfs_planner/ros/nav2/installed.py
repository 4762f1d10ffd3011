"""Nav2 is optional, so its launch files check for it first."""

import os

from ament_index_python.packages import get_packages_with_prefixes


def require_nav2(*packages: str) -> None:
    """Stop the launch, with one line that says what to install."""
    installed = get_packages_with_prefixes()
    if missing := [name for name in packages if name not in installed]:
        distribution = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
        raise RuntimeError(
            f"Nav2 is not installed ({missing[0]} is missing); "
            f"run: sudo apt install ros-{distribution}-navigation2"
        )
