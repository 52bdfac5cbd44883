import threading

import pytest

from semseg_ros.common.workers import Workers


def test_nested_maps_keep_order_and_stay_within_their_threads():
    workers, seen = Workers(2), set()

    def row(i):
        return workers.map(lambda j: seen.add(threading.get_ident()) or (i, j), range(5))

    assert workers.map(row, range(20)) == [[(i, j) for j in range(5)] for i in range(20)]
    assert len(seen) <= 2


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Workers(3).map(lambda i: 1 / (i - 2), range(6))
