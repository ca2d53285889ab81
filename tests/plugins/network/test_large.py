"""What has to keep up with a large fleet."""

from contextlib import closing
from unittest.mock import Mock

import pytest

from steadyhand.plugins.sinks.dashboard.history import History
from steadyhand.plugins.sinks.exhibit import Exhibit
from steadyhand.runtime.clock import RealClock, Tick
from steadyhand.runtime.sinks.feed import Feed
from steadyhand.runtime.sinks.frames import Packer, Unpacker
from tests.loops import site


def test_the_history_keeps_few_parts_and_the_sum_of_all():
    loaded = site("network", {"plant.nodes": 1000})
    plant, exhibit = loaded.plant, Exhibit(loaded.plant, ())
    with loaded.open() as session:
        record = session.step()
        packed = Packer().pack(record, session.simulator.outcome(), None)
    history = History(plant, exhibit)
    history.add(Unpacker(plant.readings, plant.observation, 1000).unpack(packed))
    whole, last = (
        {chart.title: chart.series[-1].values[0] for chart in history.charts(0, part)["charts"]}
        for part in (None, 199)
    )
    assert history.parts[-1] == "battery-200"
    assert whole["Action"] == pytest.approx(record.applied.sum(), rel=1e-4)
    assert last["Action"] == pytest.approx(record.applied[199], rel=1e-4)
    assert whole["Spread of charge"] == pytest.approx(5, rel=0.1)  # 0.5 kWh of 10


@pytest.mark.parametrize(("size", "deadlines_ms"), [(1000, []), (10**6, [125, 250])])
def test_sinks_share_a_quarter_of_the_period_for_frames_larger_than_a_pipe(size, deadlines_ms):
    with closing(Feed([], print, dict, RealClock(10**9))) as feed:
        outlet = Mock()
        feed.outlets = [outlet, outlet]
        feed.publish(Tick(0, 0.0, 0.0, 0), bytes(size))
    assert [call.args[0] / 1e6 for call in outlet.drain.call_args_list] == deadlines_ms
