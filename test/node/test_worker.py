from queue import Queue
from threading import Event

import pytest

from semseg_ros.node.worker import Worker
from semseg_ros.streams.ordered_pool import Step


def started(steps, at_once=1, on_error=print):
    worker = Worker(
        steps, max_rate=lambda: 0, at_once=lambda: at_once, threads=4, on_error=on_error
    )
    worker.start()
    return worker


def test_a_busy_worker_takes_only_the_newest_item_next():
    taken, release = Queue(), Event()
    worker = started([Step(lambda item: (taken.put(item), release.wait(10)))])
    worker.offer(0)
    first = taken.get(timeout=10)
    replaced = [worker.offer(item) for item in (1, 2, 3)]
    release.set()
    second = taken.get(timeout=10)
    worker.stop()
    assert (first, second, replaced) == (0, 3, [False, True, True])


def test_items_that_overlap_finish_in_order_even_if_one_gives_up():
    begun, finished, release = Queue(), [], Event()

    def work(item):
        begun.put(item)
        if item == 0:
            release.wait(10)
        return None if item == 1 else item

    worker = started([Step(work), Step(finished.append, in_order=True)], at_once=3)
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


@pytest.mark.parametrize("at_once", [1, 2])
def test_a_failure_is_reported_at_once_and_the_next_item_is_taken(at_once):
    heard = Queue()
    worker = started([Step(lambda item: heard.put(1 / item))], at_once, on_error=heard.put)
    worker.offer(0)
    assert "ZeroDivisionError" in heard.get(timeout=10)
    worker.offer(2)
    assert heard.get(timeout=10) == 0.5
    worker.stop()
