"""A ROS graph on loopback, in which tests and benchmarks run the node as a process."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from support.messages import as_bytes

from semseg_ros.node.qos import message_class, qos
from semseg_ros.streams.config import topics

NODE = (sys.executable, "-m", "semseg_ros.node")
TIMEOUT = 120  # seconds, enough to compile the kernels on a busy machine


@contextmanager
def ros_rig(folder):
    """`folder` takes the logs."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    rig = Rig(folder)
    try:
        yield rig
    finally:
        rig.close()


class Rig:
    def __init__(self, folder):
        self._domain, self._log = 20 + os.getpid() % 70, folder / "node.log"
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, domain_id=self._domain)
        self.node = rclpy.create_node("rig", context=self._context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers = {}
        self.reliable = True
        self.process = None

    def run(self, command, env=None):
        env = {
            **(env or os.environ),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_DOMAIN_ID": str(self._domain),
            "ROS_LOG_DIR": str(self._log.parent),
        }
        env.pop("ROS_STATIC_PEERS", None)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                env=env,
                cwd=self._log.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start(self, command=NODE, env=None, remap=(), **parameters):
        words = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        words += [word for rule in remap for word in ("-r", rule)]
        self.run([*command, "--ros-args", *words], env)

    def log(self):
        return self._log.read_text()

    def listen(self, topic, kind, callback=None, *, raw=False, **service):
        """The list that the messages of a topic go to, unless there is a callback."""
        received = []
        profile = qos(20, **service)
        self.node.create_subscription(
            message_class(kind), topic, callback or received.append, profile, raw=raw
        )
        return received

    def publisher(self, topic, kind):
        if topic not in self._publishers:
            latched = topic.endswith(topics.TF_STATIC)
            profile = qos(5, reliable=self.reliable or latched, latched=latched)
            self._publishers[topic] = self.node.create_publisher(
                message_class(kind), topic, profile
            )
        return self._publishers[topic]

    def send(self, messages):
        """Publish a message on each topic. Bytes need a topic that has been used before."""
        for topic, message in messages.items():
            kind = getattr(message, "__msgtype__", "").replace("/msg", "")
            self.publisher(topic, kind).publish(as_bytes(message))

    def drop_publishers(self):
        while self._publishers:
            self.node.destroy_publisher(self._publishers.popitem()[1])

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def until(self, condition, each=None, period=0.1):
        """Spin until `condition()` is true, calling `each()` every period."""
        end = time.monotonic() + TIMEOUT
        while not condition():
            assert self.process.poll() is None, f"the node has ended:\n{self.log()}"
            assert time.monotonic() < end, f"waited in vain:\n{self.log()}"
            if each:
                each()
            self.spin(period)

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        self.spin(0.2)  # The service must discover the client too, or its answer is lost.
        future = client.call_async(kind.Request(**request))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "semseg/set_parameters", parameters=parameters).results[0]

    def interrupt(self):
        """Press Ctrl-C. Returns the exit status."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)
        try:
            return self.process.wait(20)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def close(self):
        try:
            if self.process is not None and self.process.poll() is None:
                self.interrupt()
        finally:
            self._executor.shutdown()
            self.node.destroy_node()
            rclpy.shutdown(context=self._context)
