"""The node over DDS: its share of a 30 Hz camera, latency, CPU use and time to the first cloud."""

import os
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import numpy as np
from feeding import MAP_FRAME, Feeder, argument_parser, camera_rig, frames_and_poses, node_processes

from semseg_ros import Segmenter
from semseg_ros.streams.config import topics

WITH_EVERYTHING = (topics.MARKERS, topics.OBSTACLES, topics.CLEARING, topics.OBJECTS, topics.MAP)


@contextmanager
def running_node(arguments, shots, **environment):
    """A rig, its feeder, and the seconds from starting the node to its first cloud."""
    with camera_rig(stock=arguments.stock) as rig:
        feeder = Feeder(rig, shots)
        feeder.listen(WITH_EVERYTHING if arguments.everything else [topics.MARKERS])
        feeder.send()
        start = time.monotonic()
        parameters = {"model": arguments.model, "threads": arguments.threads}
        if arguments.everything:
            parameters["map_frame"] = MAP_FRAME
        rig.start(env=os.environ | environment, **parameters)
        rig.until(lambda: feeder.latencies, feeder.send, period=1 / 30)
        yield rig, feeder, time.monotonic() - start


def cores(rig, action):
    """The cores that the node used during `action()`, and its result."""

    def busy_seconds():
        return sum(sum(each.cpu_times()[:2]) for each in node_processes(rig))

    start, before = time.monotonic(), busy_seconds()
    result = action()
    return (busy_seconds() - before) / (time.monotonic() - start), result


def bare_milliseconds(arguments, frames):
    segmenter = Segmenter.load(arguments.model, arguments.threads)
    segmenter.warm_up()
    return 1000 * np.median([sum(segmenter.segment(each).timings.values()) for each in frames])


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="length of each measurement")
    parser.add_argument("--cold", action="store_true", help="also start with nothing compiled")
    parser.add_argument("--stock", action="store_true", help="feed without fastdds.xml")
    parser.add_argument("--everything", action="store_true", help="add obstacles and a map")
    arguments = parser.parse_args()
    shots, seconds = frames_and_poses(arguments.data), arguments.seconds
    bare = bare_milliseconds(arguments, [frame for frame, _ in shots])
    rows = {"bare pipeline, median": f"{bare:.1f} ms"}

    with running_node(arguments, shots) as (rig, feeder, _):  # This start may have to compile.
        feeder.run(2)
        start = time.monotonic()
        busy, (sent, latencies) = cores(rig, lambda: feeder.run(seconds))
        busy *= (time.monotonic() - start) / seconds  # The run has a pause at each end.
        median, p95 = 1000 * np.percentile(latencies, [50, 95])
        rows["frames labelled"] = f"{len(latencies) / sent:.1%} ({len(latencies) / seconds:.1f} Hz)"
        rows["latency, median"] = f"{median:.1f} ms ({median / bare:.2f} x the bare pipeline)"
        rows["latency, 95th percentile"] = f"{p95:.1f} ms"
        rows["cores"] = f"{busy:.2f}"
        rows["cores, no camera"] = f"{cores(rig, lambda: rig.spin(seconds))[0]:.3f}"
        for subscription in list(rig.node.subscriptions):
            rig.node.destroy_subscription(subscription)
        if not arguments.everything:  # A map never lets go of the camera.
            rig.until(lambda: "Now idle" in rig.log(), feeder.send)
            rows["cores, no listener"] = f"{cores(rig, lambda: feeder.run(seconds))[0]:.3f}"
    with running_node(arguments, shots) as (*_, wait):
        rows["start to first cloud, compiled"] = f"{wait:.1f} s"
    if arguments.cold:
        with (
            TemporaryDirectory() as cache,
            running_node(arguments, shots, NUMBA_CACHE_DIR=cache) as (*_, wait),
        ):
            rows["start to first cloud, the first time"] = f"{wait:.1f} s"

    print(f"| {arguments.model}, {arguments.threads} threads, 640x480 at 30 Hz | |\n| --- | --- |")
    print("\n".join(f"| {name} | {value} |" for name, value in rows.items()))


if __name__ == "__main__":
    main()
