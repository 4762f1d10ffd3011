# A TurtleBot 3 Waffle, whose axle is near its front. The footprint includes its wheels.
# Give a launch file robot:=waffle, or the bfsdfs command --robot waffle.
/**:
  ros__parameters:
    footprint: "[[-0.205, -0.153], [0.077, -0.153], [0.077, 0.153], [-0.205, 0.153]]"
    allow_reverse: true
    tool_width: 0.3          # it has no tool; this is about the floor that it passes over
    max_speed: 0.26
    max_turn_rate: 1.0

    safety_margin: 0.08
    algorithm: hybrid_astar
    wall_cost: 2.0           # keep to the middle of corridors
    overlap: 0.03
    by_room: true
