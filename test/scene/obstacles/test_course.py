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


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sensor", ["kinect", "stereo"])
def test_a_stairwells_far_wall_is_no_floor_where_it_passes_the_grounds_height(sensor, seed):
    trial = Trial(scenes.stairs_down, MOUNTS[4], LENSES[3], sensor, seed)
    assert trial.score(trial.our_marks()).passes


@pytest.mark.parametrize("kind", [scenes.ramp_up, scenes.stairs_down, scenes.blind_camera])
def test_the_course_fails_a_height_threshold(kind):
    trial = Trial(kind, MOUNTS[2], LENSES[0], "kinect", seed=0)
    assert not trial.score(trial.threshold_marks()).passes
