import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semseg_ros.streams.ordered_pool import OrderedPool, Step


@given(st.lists(st.sampled_from(["quick", "slow", "dropped"]), max_size=12), st.integers(1, 4))
def test_ordered_steps_and_results_keep_the_order_of_submission(fates, threads):
    def work(index):
        time.sleep(0.002 * (fates[index] == "slow"))
        return None if fates[index] == "dropped" else index

    seen = []
    pool = OrderedPool([Step(work), Step(lambda i: seen.append(i) or -i, in_order=True)], threads)
    for index, fate in enumerate(fates):
        pool.submit(index, tag=fate)
    results = list(pool.results())
    pool.close()
    assert results == [(fate, None if fate == "dropped" else -i) for i, fate in enumerate(fates)]
    assert seen == [index for index, fate in enumerate(fates) if fate != "dropped"]


def test_an_error_reaches_the_caller_and_holds_up_no_other_item():
    pool = OrderedPool([Step(lambda item: 1 / item), Step(str, in_order=True)], 2)
    for item in (0, 2):
        pool.submit(item, tag=item)
    with pytest.raises(ZeroDivisionError):
        list(pool.results())
    assert list(pool.results()) == [(2, "0.5")]
    pool.close()
