from semseg_ros.streams.diagnostics import ERROR, OK, Diagnostics


def test_a_problem_is_logged_once_and_leaves_the_report_when_it_stops():
    now, log = [0.0], []
    diagnostics = Diagnostics(lambda _, text: log.append(text), lambda: now[0])
    for meters in range(10):
        diagnostics.problem("frame", f"the depth is {meters} m", ERROR)
    diagnostics.problem("map", "no pose")
    assert log == ["the depth is 0 m", "no pose"]
    assert diagnostics.report()[:2] == (ERROR, ["the depth is 9 m", "no pose"])
    now[0] = 5
    assert diagnostics.report()[:2] == (OK, [])


def test_rates_and_times_cover_the_span_since_the_last_report():
    now = [0.0]
    diagnostics = Diagnostics(print, lambda: now[0])
    for frames, seconds in ((60, 0.01), (20, 0.03)):
        for _ in range(frames):
            diagnostics.count("frames")
            diagnostics.time({"stage": seconds})
        now[0] += 2
        values = diagnostics.report()[2]
    assert values == {"frames": "80", "frames (Hz)": "10.0", "stage (ms)": "30.0"}
