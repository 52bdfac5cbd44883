"""The `semseg_node` executable."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import MultiThreadedExecutor
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from semseg_ros.common.signals import stop_signals
from semseg_ros.errors import SemsegError
from semseg_ros.node.node import SemsegNode

TICK = 0.5  # seconds between looks at the ROS graph
# Without this pause the executor spins on the GIL that its own threads need to take a message.
SPIN_PAUSE = 0.0005


def main() -> int:
    return run(SemsegNode)


def run(make_node: Callable[[], SemsegNode]) -> int:
    """Spin a node until Ctrl-C, SIGTERM or SIGHUP. Returns the exit status."""
    stop, started = Event(), Event()

    def on_signal(*_: object) -> None:
        repeated = stop.is_set()  # A launch passes Ctrl-C on, so it comes twice.
        stop.set()
        if not started.is_set() and not repeated:
            raise KeyboardInterrupt  # Compiling is too long to wait for.

    for number in stop_signals():
        signal.signal(number, on_signal)
    # rclpy's own handlers would end the context while the worker still publishes.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        started.set()
        _spin(node, stop)
    except SemsegError as error:
        get_logger("semseg").fatal(str(error))
        return 1
    except BaseException:
        # The compiler may turn the KeyboardInterrupt that cut it short into any other error.
        if started.is_set() or not stop.is_set():
            raise
    finally:
        rclpy.shutdown()
    return 0


def _spin(node: SemsegNode, stop: Event) -> None:
    executor = MultiThreadedExecutor(num_threads=3)  # inputs, parameters and the map
    executor.add_node(node)
    next_tick = 0.0
    try:
        node.start()
        while not stop.is_set():
            if time.monotonic() >= next_tick:
                node.tick()
                next_tick = time.monotonic() + TICK
            with suppress(InvalidHandle):  # A message for a subscription that has just ended.
                executor.spin_once(timeout_sec=TICK)
            time.sleep(SPIN_PAUSE)
    finally:
        node.stop()
        executor.shutdown()
        node.destroy_node()
