# A TurtleBot 3 Waffle, whose axle is near its front. Its footprint is that of ROBOTIS.
# Give this file to a launch file as params_file, or try it with demo.launch.py robot:=waffle.
/**:
  ros__parameters:
    footprint: "[[-0.205, -0.145], [0.077, -0.145], [0.077, 0.145], [-0.205, 0.145]]"
    allow_reverse: true
    tool_width: 0.3          # it has no tool; this is about the floor that it passes over
    max_speed: 0.26
    max_turn_rate: 1.0
    stamped_cmd_vel: false   # true if `ros2 topic info cmd_vel` shows TwistStamped

    safety_margin: 0.08
    algorithm: hybrid_astar
    wall_cost: 2.0           # keep to the middle of corridors
    overlap: 0.03
    by_room: true
