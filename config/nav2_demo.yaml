# A small Nav2 for the simulated robot. nav2_demo.launch.py loads nav2_additions.yaml on top.
# The behaviours and error codes are left at their defaults, as each distribution spells them
# differently.
controller_server:
  ros__parameters:
    controller_frequency: 20.0
    failure_tolerance: 0.3
    enable_stamped_cmd_vel: false
    progress_checker_plugins: [progress_checker]
    progress_checker: {plugin: "nav2_controller::SimpleProgressChecker"}
    general_goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.25
      yaw_goal_tolerance: 0.25
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.3
      lookahead_dist: 0.3
      rotate_to_heading_angular_vel: 0.52
      rotate_to_heading_min_angle: 0.5
      regulated_linear_scaling_min_speed: 0.1
      max_allowed_time_to_collision_up_to_carrot: 0.5

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      rolling_window: true
      width: 3
      height: 3
      robot_radius: 0.22
      update_frequency: 5.0
      plugins: [obstacles, inflation]
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, max_obstacle_height: 2.0, clearing: true, inf_is_valid: true}
      inflation: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.4}

global_costmap:
  global_costmap:
    ros__parameters:
      robot_radius: 0.22
      resolution: 0.05
      track_unknown_space: true
      update_frequency: 2.0
      publish_frequency: 2.0
      plugins: [map, obstacles, inflation]
      map: {plugin: "nav2_costmap_2d::StaticLayer"}
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, max_obstacle_height: 2.0, clearing: true, inf_is_valid: true}
      inflation: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.6}

behavior_server:
  ros__parameters:
    enable_stamped_cmd_vel: false
    max_rotational_vel: 0.52

bt_navigator:
  ros__parameters:
    default_server_timeout: 500
