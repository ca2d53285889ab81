"""What has to keep up with a large fleet."""

import pytest

from steadyhand.plugins.sinks.dashboard.history import History
from steadyhand.plugins.sinks.exhibit import Exhibit
from steadyhand.runtime.sinks.frames import Packer, Unpacker
from tests.loops import site
from tests.stepping import step_until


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


def test_a_sink_catches_up_with_frames_that_are_larger_than_its_pipe(tmp_path):
    (tmp_path / "sink.py").write_text(
        "class Holder:\n"
        "    def __init__(self, link): self.link = link\n"
        "    def tick(self, frame):\n"
        "        if frame.serial >= 12: self.link.hold('trusted')\n"
    )
    changes = {"plant.nodes": 10_000, "site.period": "40ms"}
    loaded = site("network", changes | {"sinks.mine.use": f"{tmp_path}/sink.py:Holder"})
    with loaded.open(real_time=True) as session:
        step_until(session, lambda record: record.hold)
        [outlet] = session._journal._feed.outlets
        step_until(session, lambda _: not outlet.backlog)
