# The planner's defaults, which give each algorithm's own path. Lengths are metres, angles radians.
# All of them can be changed while it runs: ros2 param set /bfsdfs_planner algorithm sweep
/**:
  ros__parameters:
    # Searches: bfs, dfs, dfs_recursive, dijkstra, astar, jps, hybrid_astar
    # Coverage: branch_queue, branch_stack, sweep
    algorithm: bfs
    connectivity: auto       # four or eight moves; auto picks what suits the algorithm
    branch_search: bfs       # inside the branching algorithms: bfs or dfs

    # The robot
    robot_radius: 0.22
    footprint: ""            # for a body that is not round: "[[x, y], ...]", as in Nav2
    turning_radius: 0.0      # the tightest turn; 0 turns on the spot
    allow_reverse: false
    safety_margin: 0.05      # kept from obstacles on top of the radius
    tool_width: 0.3          # what one pass covers
    tool_offset_x: 0.0       # the tool's centre, ahead of base_frame
    tool_offset_y: 0.0       # and to its left
    sensing_range: 0.0       # for finding a target; 0 is half the tool's width
    max_speed: 0.3           # with max_turn_rate, sets the time estimate and what a turn costs
    max_turn_rate: 0.52
    base_frame: base_link

    # The map
    map_type: occupancy      # or costmap, which already holds the robot's radius
    occupied_threshold: 65   # a cell at or above this is blocked
    allow_unknown: false
    cell_size_x: 0.0         # a graph node; 0 is a map cell, or the tool's width for coverage
    cell_size_y: 0.0

    # The path
    goal_tolerance: 0.25     # how far a goal may be moved to where the robot fits
    smooth: false            # pull a search's path straight
    wall_cost: 0.0           # for dijkstra and astar: prefer the middle of a corridor
    pose_spacing: 0.0        # the largest gap between poses; 0 is one map cell

    # Coverage
    sweep_angle: auto        # or the direction of the lanes
    overlap: 0.0             # between neighbouring passes
    edge_pass: true          # drive along the walls
    return_to_start: false
    by_room: false           # finish each room before the next
    rooms: ""                # only these, in this order: [kitchen, bedroom]
    rooms_file: ""           # from `bfsdfs rooms`; without one, the rooms are found from the map

    # RViz
    show_explored: false     # mark the nodes that the search expanded
    replay_rate: 0.0         # replay them at this many nodes a second

    # Without TF, initialpose or goal_pose:
    # start: [1.5, 0.8]
    # goal: [8.0, 7.8]
