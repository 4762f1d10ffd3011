# An AgileX Limo in its steered mode, with a sensor that sees 0.4 m across.
# Give a launch file robot:=car, or the bfsdfs command --robot car.
/**:
  ros__parameters:
    footprint: "[[-0.16, -0.11], [0.16, -0.11], [0.16, 0.11], [-0.16, 0.11]]"
    turning_radius: 0.4      # its tightest turn; plans curve a tenth wider
    allow_reverse: true
    tool_width: 0.4
    max_speed: 0.3
    max_turn_rate: 0.75      # max_speed over turning_radius

    safety_margin: 0.08
    algorithm: hybrid_astar
    wall_cost: 2.0           # keep to the middle of corridors
    overlap: 0.03
    by_room: true
