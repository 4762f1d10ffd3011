"""The largest inputs that are accepted. Anything past them is refused before memory is taken."""

MAX_CELLS = 100_000_000
MAX_SIDE = 32_767  # cells; Nav2 has the same limit
MAX_CLEARANCE = 120  # cells of robot radius plus margin
MAX_TOOL_WIDTH = 500  # cells
MAX_TOOL_SQUARES = 1_000_000  # the floor to cover, in squares as wide as the tool
MAX_POSES = 5_000_000
MAX_ZONE_CORNERS = 1_000
MAX_ROBOTS = 100  # on one floor
MAX_ROOMS = 2_000
MAX_ROOMS_FILE = 2_000_000  # bytes
MAX_FOOTPRINT_CORNERS = 100
MAX_FOOTPRINT_SIZE = 100  # metres from the robot's origin to a corner
MAX_FIELD_FILE = 20_000_000  # bytes of GeoJSON
MAX_FIELD_POLYGONS = 1_000  # with their holes
MAX_FIELD_CORNERS = 50_000
MAX_DATUM_DISTANCE = 50_000  # metres to a field
