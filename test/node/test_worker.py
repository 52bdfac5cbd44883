from queue import Queue
from threading import Event

from semseg_ros.node.worker import Worker


def test_a_busy_worker_takes_only_the_newest_item_next():
    taken, release = Queue(), Event()
    worker = Worker(lambda item: (taken.put(item), release.wait(10)), lambda: 0)
    worker.start()
    worker.offer(0)
    first = taken.get(timeout=10)
    replaced = [worker.offer(item) for item in (1, 2, 3)]
    release.set()
    second = taken.get(timeout=10)
    worker.stop()
    assert (first, second, replaced) == (0, 3, [False, True, True])
