import subprocess
import sys
from pathlib import Path

# In a new process, as other tests have run every kernel in this one.
SCRIPT = """
import gc
from numba.core.dispatcher import Dispatcher
from support.course import scenes
from support.course.trials import LENSES, MOUNTS, Trial
from support.stream import Stream

def loaded():
    kernels = [each for each in gc.get_objects() if type(each).__mro__[1:2] == (Dispatcher,)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

trials = [
    Trial(kind, MOUNTS[2], LENSES[0], "kinect", seed=0)
    for kind in (scenes.stairs_down, scenes.ramp_up, scenes.own_body, scenes.platform_without_tf)
]
assert all(trial.frames for trial in trials)
Stream().processor.warm_up(lambda _: None)
before = loaded()
assert len(before) > 20
for trial in trials:
    trial.our_marks()
print(sorted(name for name, _ in loaded() - before))
"""


def test_no_hazard_makes_a_warm_stream_stop_to_compile():
    folder = Path(__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=folder, text=True)
    assert output.strip() == "[]"


def test_the_helper_of_a_first_start_ends_well():
    command = [sys.executable, "-m", "semseg_ros.streams.warm_up"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
