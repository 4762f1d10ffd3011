# A YardForce 500 mower: driven wheels at the back, and the blade ahead of them.
# Give a launch file robot:=mower, or the bfsdfs command --robot mower.
/**:
  ros__parameters:
    footprint: "[[-0.12, -0.20], [0.48, -0.20], [0.48, 0.20], [-0.12, 0.20]]"
    allow_reverse: true
    tool_width: 0.18
    tool_offset_x: 0.18
    max_speed: 0.3
    max_turn_rate: 0.52

    safety_margin: 0.08
    algorithm: hybrid_astar
    wall_cost: 2.0           # keep to the middle of corridors
    overlap: 0.03
    by_room: true
