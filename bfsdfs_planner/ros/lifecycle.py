"""The lifecycle that the planner, the mission and the follower share."""

from collections.abc import Callable
from functools import partial

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from ..planning.replanner import Waiting
from .declared import LifecycleOptions
from .parameters import Parameters
from .runtime import BaseNode


class NotActive(Waiting):
    """The node is waiting for a lifecycle manager to activate it."""


class ManagedNode(BaseNode, LifecycleNode):
    """A lifecycle node that activates itself, unless the parameter `managed` is set.

    Its topics and services exist in every state, so that it misses no input and can say why it
    refuses a command. Configuring and cleaning up therefore have nothing to do.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.is_activated = False
        self._is_managed = Parameters(self, LifecycleOptions, fixed=["managed"]).value.managed
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._change_state_or_refuse, service.callback)

    def start_work(self) -> None:
        """Called when the node has become active."""

    def stop_work(self) -> None:
        """Called when the node has ceased to be active. It must stop whatever it moves."""

    def require_active(self) -> None:
        if not self.is_activated:
            raise NotActive(
                f"{self.get_name()} is not active; "
                "activate it with its lifecycle manager or `ros2 lifecycle set`"
            )

    def open(self) -> None:
        if not self._is_managed:
            self.trigger_configure()
            self.trigger_activate()

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_activated = True
        self.start_work()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_activated = False
        self.stop_work()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_deactivate(state)

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_deactivate(state)

    def _change_state_or_refuse(
        self,
        change_state: Callable[[ChangeState.Request, ChangeState.Response], ChangeState.Response],
        request: ChangeState.Request,
        response: ChangeState.Response,
    ) -> ChangeState.Response:
        """Answer a request for a transition that the present state lacks, as rclcpp does.

        On Humble and Jazzy, rclpy raises and sends no answer, for which Nav2's manager would wait
        for ever. A second pause is enough to cause that.
        """
        try:
            return change_state(request, response)
        except RuntimeError as error:
            self.get_logger().error(f"refused a lifecycle transition: {error}")
            return ChangeState.Response(success=False)
