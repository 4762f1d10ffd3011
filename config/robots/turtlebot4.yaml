# A TurtleBot 4. It is round, so every algorithm can plan for it.
# Give this file to a launch file as params_file, or try it with demo.launch.py robot:=turtlebot4.
/**:
  ros__parameters:
    robot_radius: 0.18
    tool_width: 0.3          # it has no tool; this is about the floor that it passes over
    max_speed: 0.3
    max_turn_rate: 1.0
    stamped_cmd_vel: false   # true if `ros2 topic info cmd_vel` shows TwistStamped

    safety_margin: 0.08
    algorithm: astar
    wall_cost: 2.0           # keep to the middle of corridors
    smooth: true
    overlap: 0.03
    by_room: true
