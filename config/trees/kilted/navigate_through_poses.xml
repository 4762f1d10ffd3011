<!-- Nav2's navigator through poses, on bfsdfs_planner's paths. A new path is asked for once a second.
     After a failure it clears both costmaps, waits, and tries again. For Kilted and later,
     which report on each waypoint. -->
<root BTCPP_format="4" main_tree_to_execute="ThroughPoses">
  <BehaviorTree ID="ThroughPoses">
    <RecoveryNode name="TryAgain" number_of_retries="4">
      <PipelineSequence name="PlanWhileDriving">
        <PlannerSelector selected_planner="{search}" default_planner="GridBased" topic_name="planner_selector"/>
        <RateController hz="1.0">
          <Sequence name="PlanTheRest">
            <RemovePassedGoals input_goals="{goals}" output_goals="{goals}" radius="0.5"
                               input_waypoint_statuses="{waypoint_statuses}"
                               output_waypoint_statuses="{waypoint_statuses}"/>
            <ComputePathThroughPoses server_name="bfsdfs_planner/compute_path_through_poses"
                                     server_timeout="500" goals="{goals}" planner_id="{search}"
                                     path="{path}" error_code_id="{compute_path_error_code}"/>
          </Sequence>
        </RateController>
        <FollowPath path="{path}" controller_id="FollowPath" goal_checker_id="general_goal_checker"
                    error_code_id="{follow_path_error_code}"/>
      </PipelineSequence>
      <Sequence name="Recover">
        <Fallback name="IsItWorthTrying">
          <WouldAPlannerRecoveryHelp error_code="{compute_path_error_code}"/>
          <WouldAControllerRecoveryHelp error_code="{follow_path_error_code}"/>
        </Fallback>
        <RoundRobin name="NextRemedy">
          <Sequence name="Forget">
            <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
            <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
          </Sequence>
          <Wait wait_duration="2.0"/>
          <BackUp backup_dist="0.15" backup_speed="0.1" error_code_id="{backup_error_code}"/>
          <Spin spin_dist="1.0" error_code_id="{spin_error_code}"/>
        </RoundRobin>
      </Sequence>
    </RecoveryNode>
  </BehaviorTree>
</root>
