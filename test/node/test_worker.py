from queue import Queue
from threading import Event

from semseg_ros.node.worker import Worker


def test_a_busy_worker_takes_only_the_newest_item_next():
    taken, release = Queue(), Event()
    worker = Worker(lambda item, *_: (taken.put(item), release.wait(10)), lambda: 0)
    worker.start()
    worker.offer(0)
    first = taken.get(timeout=10)
    replaced = [worker.offer(item) for item in (1, 2, 3)]
    release.set()
    second = taken.get(timeout=10)
    worker.stop()
    assert (first, second, replaced) == (0, 3, [False, True, True])


def test_items_that_overlap_finish_in_order_even_if_one_gives_up():
    begun, finished, release = Queue(), [], Event()

    def work(item, first, last):
        with first:
            begun.put(item)
        if item == 0:
            release.wait(10)
        if item != 1:
            with last:
                finished.append(item)

    worker = Worker(work, lambda: 0, lambda: 3, threads=4)
    worker.start()
    for item in range(3):
        worker.offer(item)
        assert begun.get(timeout=10) == item
    worker.offer(3)
    assert worker.offer(4), "a fourth item began while three were under way"
    assert finished == []
    release.set()
    assert begun.get(timeout=10) == 4
    worker.stop()
    assert finished == [0, 2, 4]
