"""What a mission can be asked to do. A task only plans; the executor drives."""

from .cover_growing import CoverGrowing
from .docking import GoToDock
from .explore import Explore
from .go_to import Trip
from .patrol import Patrol
from .share import ShareTask
from .task import JobTask

# The task for each kind of request.
JOB_TASKS: dict[str, type[JobTask]] = {
    "search": Trip,
    "coverage": CoverGrowing,
    "exploration": Explore,
    "patrol": Patrol,
    "dock": GoToDock,
    "fleet": ShareTask,
}
