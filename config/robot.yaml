# What we would give a real robot. robot.launch.py and nav2.launch.py load this file.
# Copy it, and set the first four values to suit your robot. docs/reference.md lists all others.
/**:
  ros__parameters:
    robot_radius: 0.24       # a TurtleBot 3 Waffle, from its axle to its back corners
    tool_width: 0.3
    max_speed: 0.26          # no more than the base can do
    max_turn_rate: 0.52

    # Nav2's controller can stray by 5 cm round a pillar, and ours by about 1 cm. The rest is
    # for errors in localisation.
    safety_margin: 0.08
    algorithm: astar
    wall_cost: 2.0           # keep to the middle of corridors
    smooth: true
    overlap: 0.03            # so that a small error in steering leaves no strip between lanes
    by_room: true            # finish each room before the next
