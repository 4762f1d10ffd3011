# A TurtleBot 3 Burger. It is taken as round, so every algorithm can plan for it.
# Give a launch file robot:=burger, or the bfsdfs command --robot burger.
/**:
  ros__parameters:
    robot_radius: 0.125      # from its axle to the back corners of the box in ROBOTIS's model
    tool_width: 0.2          # it has no tool; this is about the floor that it passes over
    max_speed: 0.22
    max_turn_rate: 1.0

    safety_margin: 0.08
    algorithm: astar
    wall_cost: 2.0           # keep to the middle of corridors
    smooth: true
    overlap: 0.03
    by_room: true
