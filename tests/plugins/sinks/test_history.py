import math

import numpy as np

from steadyhand.plugins.sinks.dashboard.history import Track


def test_a_point_keeps_the_mean_of_what_is_known_and_the_peak_load():
    track = Track(ticks_per_point=3)
    rows = [[1, math.nan, 0.2], [2, 4, 0.9], [6, math.nan, 0.1], [5, math.nan, math.nan]]
    for tick, row in enumerate(rows):
        track.add(tick, 100.0 + tick, np.array(row))
    times, points = track.read()
    assert times == [100, 103]
    np.testing.assert_equal(points, [[3, 4, 0.9], [5, math.nan, math.nan]])


def test_the_oldest_points_go():
    track = Track(ticks_per_point=1)
    for tick in range(2000):
        track.add(tick, tick, np.zeros(2))
    assert track.read()[0] == list(range(1400, 2000))
