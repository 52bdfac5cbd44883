"""A part of the obstacle course: each kind of scene from a low robot and from a tall one."""

import pytest
from support.course import scenes
from support.course.trials import LENSES, MOUNTS, Trial

ROBOTS = ((MOUNTS[2], "kinect"), (MOUNTS[3], "stereo"))
TRIALS = [(kind, *robot) for kind in scenes.KINDS for robot in ROBOTS]


@pytest.mark.parametrize(("kind", "mount", "sensor"), TRIALS)
def test_hazards_are_marked_and_free_floor_is_not(kind, mount, sensor):
    trial = Trial(kind, mount, LENSES[0], sensor, seed=0)
    score = trial.score(trial.our_marks())
    assert score.passes, score


@pytest.mark.parametrize("kind", [scenes.ramp_up, scenes.stairs_down, scenes.blind_camera])
def test_the_course_fails_a_height_threshold(kind):
    trial = Trial(kind, MOUNTS[2], LENSES[0], "kinect", seed=0)
    assert not trial.score(trial.threshold_marks()).passes
