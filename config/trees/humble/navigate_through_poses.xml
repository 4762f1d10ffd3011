<!-- Nav2's navigator through poses, on bfsdfs_planner's paths. A new path is asked for once a second.
     After a failure it clears both costmaps, waits, and tries again. For Humble, which has
     no error codes, and waits in whole seconds. -->
<root main_tree_to_execute="ThroughPoses">
  <BehaviorTree ID="ThroughPoses">
    <RecoveryNode name="TryAgain" number_of_retries="4">
      <PipelineSequence name="PlanWhileDriving">
        <PlannerSelector selected_planner="{search}" default_planner="GridBased" topic_name="planner_selector"/>
        <RateController hz="1.0">
          <Sequence name="PlanTheRest">
            <RemovePassedGoals input_goals="{goals}" output_goals="{goals}" radius="0.5"/>
            <ComputePathThroughPoses server_name="bfsdfs_planner/compute_path_through_poses"
                                     server_timeout="500" goals="{goals}" planner_id="{search}"
                                     path="{path}"/>
          </Sequence>
        </RateController>
        <FollowPath path="{path}" controller_id="FollowPath" goal_checker_id="general_goal_checker"/>
      </PipelineSequence>
      <RoundRobin name="NextRemedy">
        <Sequence name="Forget">
          <ClearEntireCostmap service_name="global_costmap/clear_entirely_global_costmap"/>
          <ClearEntireCostmap service_name="local_costmap/clear_entirely_local_costmap"/>
        </Sequence>
        <Wait wait_duration="2"/>
        <BackUp backup_dist="0.15" backup_speed="0.1"/>
        <Spin spin_dist="1.0"/>
      </RoundRobin>
    </RecoveryNode>
  </BehaviorTree>
</root>
