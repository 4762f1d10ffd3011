# What Nav2 needs in order to work with bfsdfs_planner, on Humble, Jazzy, Kilted and Lyrical.
# This command merges it into your own parameters, and keeps your controllers and goal checkers:
#   ros2 run bfsdfs_planner merge_nav2_params nav2_params.yaml my_nav2.yaml
bt_navigator:
  ros__parameters:
    # The build installs the trees that fit your distribution under these names.
    default_nav_to_pose_bt_xml: $(find-pkg-share bfsdfs_planner)/config/navigate_to_pose.xml
    default_nav_through_poses_bt_xml: $(find-pkg-share bfsdfs_planner)/config/navigate_through_poses.xml
    # The navigator fails to start unless our actions appear within this many milliseconds.
    wait_for_service_timeout: 30000

controller_server:
  ros__parameters:
    # With two goal checkers, a behaviour tree has to name the one it wants. Ours do.
    controller_plugins: [FollowPath, Coverage]
    goal_checker_plugins: [general_goal_checker, coverage_goal_checker]

    # Only for files that lack a checker of this name. Its tolerances default to 0.25.
    general_goal_checker:
      plugin: nav2_controller::SimpleGoalChecker

    progress_checker:
      # The stock 0.5 m in 10 s aborts a slow about-turn that is followed by a short piece.
      required_movement_radius: 0.1
      movement_time_allowance: 20.0

    coverage_goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.03    # the stock 0.25 m would cut off the end of every lane
      yaw_goal_tolerance: 0.06   # a piece ends facing along the next one
      stateful: true             # noise in the pose must not send it back while it turns

    PathHandler:
      max_robot_pose_search_dist: 0.5  # where Lyrical looks for it; others ignore this

    Coverage:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.3              # your max_speed
      rotate_to_heading_angular_vel: 0.52  # your max_turn_rate
      max_angular_accel: 1.5               # low enough that a turn on the spot doesn't overshoot
      lookahead_dist: 0.25                 # the stock 0.6 m cuts bends by more than the margin
      # Aim past the end of a piece, along it; a point a few centimetres away makes it swerve.
      # Humble ignores these three.
      use_fixed_curvature_lookahead: true
      curvature_lookahead_dist: 0.25
      interpolate_curvature_after_goal: true
      use_rotate_to_heading: true
      rotate_to_heading_min_angle: 0.35    # turn on the spot rather than swing toward a wall
      max_robot_pose_search_dist: 0.5      # keep its place along the piece
      approach_velocity_scaling_dist: 0.25 # stop within the tolerance without crawling for long
      min_approach_linear_velocity: 0.04
      regulated_linear_scaling_min_radius: 0.6   # max_speed over max_turn_rate
      regulated_linear_scaling_min_speed: 0.08
      use_cost_regulated_linear_velocity_scaling: false  # the edge pass is meant to be near walls
      max_allowed_time_to_collision_up_to_carrot: 0.5    # longer looks past the next corner

local_costmap:
  local_costmap:
    ros__parameters:
      # At 5 cm, rounding alone uses up the safety margin, and the edge pass looks like a collision.
      resolution: 0.02
      footprint_padding: 0.0

global_costmap:
  global_costmap:
    ros__parameters:
      # Else the whole grid is sent only once, and a planner that starts later has a stale one.
      always_send_full_costmap: true
