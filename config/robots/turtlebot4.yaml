# A TurtleBot 4. It is round, so every algorithm can plan for it.
# Give a launch file robot:=turtlebot4, or the bfsdfs command --robot turtlebot4.
/**:
  ros__parameters:
    robot_radius: 0.18       # it measures 0.342 by 0.339
    tool_width: 0.3          # it has no tool; this is about the floor that it passes over
    max_speed: 0.3           # its base allows 0.306
    max_turn_rate: 1.0

    safety_margin: 0.08
    algorithm: astar
    wall_cost: 2.0           # keep to the middle of corridors
    smooth: true
    overlap: 0.03
    by_room: true
