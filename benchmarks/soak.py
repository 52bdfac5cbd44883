"""The node at 30 Hz with a map, and with bad frames, publisher restarts and time jumps mixed in.

Exits with 1 if the node dies or gets slower, or if its larger process passes 500 MB or grows.
"""

import random
import sys

import numpy as np
from feeding import (
    MAP_FRAME,
    RATE,
    Feeder,
    argument_parser,
    camera_rig,
    frames_and_poses,
    node_processes,
)
from support.messages import as_bytes, camera_info, image

from semseg_ros import Camera
from semseg_ros.messages.cdr import SECOND
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.config.topics import DEPTH, RGB, RGB_INFO

PARTS = 10
MAX_MEGABYTES, MAX_GROWTH, MAX_DRIFT = 500, 10, 1.25
BAD_SHARE, RESTART_EVERY, JUMP_EVERY = 0.02, 20, 13  # of the frames; seconds; seconds


def bad_messages():
    """(input, bytes) of things that a driver should not send."""
    size, short = (480, 640), image(np.zeros((480, 640, 3), np.uint8), "rgb8")
    short.data = short.data[:1000]
    huge = image(np.zeros((2, 2), np.uint16), "16UC1")
    huge.width = huge.height = 50_000
    messages = [
        (RGB, short),
        (RGB, image(np.zeros((240, 320, 3), np.uint8), "rgb8")),
        (RGB, image(np.zeros(size, np.uint8), "unheard_of")),
        (DEPTH, huge),
        (DEPTH, image(np.full(size, np.nan, np.float32), "32FC1")),
        (DEPTH, image(np.full(size, 2000, np.float32), "32FC1")),
        (DEPTH, image(np.random.default_rng(0).integers(0, 9000, size, np.uint16), "16UC1")),
        (RGB_INFO, camera_info(Camera(1, 1, 1, 1), size[::-1], k=np.full(9, np.nan))),
    ]
    return [(name, as_bytes(message)) for name, message in messages]


class Mischief:
    def __init__(self, rig, feeder):
        self._rig, self._feeder, self._count = rig, feeder, 0
        self._random, self._bad = random.Random(0), bad_messages()

    def send(self):
        self._count += 1
        if self._count % (RESTART_EVERY * RATE) == 0:
            self._rig.drop_publishers()
        if self._count % (JUMP_EVERY * RATE) == 0:
            self._feeder.clock_offset = self._random.randint(-1000, 1000) * SECOND
        self._feeder.send(self._damage if self._random.random() < BAD_SHARE else None)

    def _damage(self, messages):
        name, content = self._random.choice(self._bad)
        return messages | {name: messages[name][:12] + content[12:]}  # with the frame's stamp


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    seconds = arguments.minutes * 60 / PARTS
    megabytes, medians = [], []
    with camera_rig() as rig:
        feeder = Feeder(rig, frames_and_poses(arguments.data))
        feeder.listen(topics.outputs(StreamSettings(map_frame=MAP_FRAME)).keys() - {topics.CLOUD})
        rig.start(model=arguments.model, threads=arguments.threads, map_frame=MAP_FRAME)
        rig.until(lambda: feeder.latencies, feeder.send)
        mischief = Mischief(rig, feeder)
        print("| until (s) | labelled | median latency (ms) | 95th percentile (ms) | memory (MB) |")
        print("| --- | --- | --- | --- | --- |")
        for part in range(1, PARTS + 1):
            sent, latencies = feeder.run(seconds, mischief.send)
            if rig.process.poll() is not None or not latencies:
                sys.exit(f"The node has stopped:\n{rig.log()[-3000:]}")
            median, p95 = 1000 * np.percentile(latencies, [50, 95])
            medians.append(median)
            megabytes.append(max(each.memory_info().rss for each in node_processes(rig)) / 1e6)
            cells = (
                f"{part * seconds:.0f}",
                f"{len(latencies) / sent:.1%}",
                f"{median:.1f}",
                f"{p95:.1f}",
            )
            print("|", " | ".join(cells), f"| {megabytes[-1]:.0f} |", flush=True)
        status, crashes = rig.interrupt(), rig.log().count("Traceback")

    # The first parts are left out, as buffers reach their full size with the worst frames.
    growth = np.median(megabytes[-3:]) - np.median(megabytes[2:5])
    drift = np.median(medians[-3:]) / np.median(medians[2:5])
    print(
        f"\nMemory: at most {max(megabytes):.0f} MB, growing by {growth:.1f} MB. Latency: "
        f"{drift:.2f} x the early one. Tracebacks: {crashes}. Exit status: {status}."
    )
    within = max(megabytes) < MAX_MEGABYTES and growth < MAX_GROWTH and drift < MAX_DRIFT
    sys.exit(0 if within and not crashes and not status else 1)


if __name__ == "__main__":
    main()
