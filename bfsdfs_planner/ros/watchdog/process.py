"""The watchdog's process. It imports nothing of ours, so that it starts quickly and stays small.

Its standard input brings one line of orders, and then a heartbeat: 1 while armed, else 0.
"""

import json
import os
import select
import sys
import time
from importlib import import_module

import rclpy
from action_msgs.srv import CancelGoal
from rclpy.qos import DurabilityPolicy, QoSProfile

SILENCE = 2.0  # seconds without a heartbeat after which the node has hung
REPEATS, REPEAT_PERIOD = 10, 0.05  # so that the stop is heard, and comes last


def main() -> None:
    pipe = os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False)
    orders = json.loads(pipe.readline())
    rclpy.init(args=[])
    node = rclpy.create_node(
        f"_bfsdfs_watchdog_{os.getpid()}", enable_rosout=False, start_parameter_services=False
    )
    publishers = []
    for topic in orders["topics"]:
        message_type = getattr(import_module(f"{topic['package']}.msg"), topic["type"])
        qos = QoSProfile(depth=1)
        if topic["is_latched"]:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        publishers.append(node.create_publisher(message_type, topic["name"], qos))
    clients = [node.create_client(CancelGoal, name) for name in orders["actions"]]

    def stop() -> None:
        for client in clients:
            client.call_async(CancelGoal.Request())  # with no id and no stamp, it means every goal
        for _ in range(REPEATS):
            for publisher in publishers:
                publisher.publish(publisher.msg_type())
            time.sleep(REPEAT_PERIOD)

    is_armed = has_ended = False
    while not has_ended:
        is_readable = bool(select.select([pipe], [], [], SILENCE)[0])
        beats = pipe.read(4096) if is_readable else b""
        has_ended = is_readable and not beats
        if is_armed and not beats:
            stop()
        is_armed = beats.endswith(b"1")
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
