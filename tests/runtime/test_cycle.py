import pytest

import steadyhand
from steadyhand.runtime import clock

MS = 1_000_000


def plugin(tmp_path, source):
    (tmp_path / "mine.py").write_text(source)
    return f"{tmp_path}/mine.py:Mine"


@pytest.mark.parametrize("failure", ["1 / 0", "exit(3)", "[float('inf')]", "[]"])
def test_a_failing_controller_means_safe_mode_at_once_and_one_event_each_way(
    template, tmp_path, caplog, failure
):
    controller = plugin(
        tmp_path,
        "class Mine:\n"
        "    def __init__(self, plant): pass\n"
        f"    def propose(self, seen): return {failure} if 2 <= seen.tick < 5 else [1.0]\n",
    )
    records = []
    site = steadyhand.load(template("linear"), controller=controller, advisors=["lqr"])
    site.simulate("7ms", watch=records.append)
    assert [record.mode == "safe" for record in records] == [0, 0, 1, 1, 1, 0, 0]
    assert [record.applied[0] for record in records[2:5]] == [0, 0, 0]
    assert caplog.text.count("Mode safe: the controller failed") == 1


def test_the_cycle_projects_whatever_a_combiner_returns_and_survives_its_failure(
    template, tmp_path
):
    combiner = plugin(
        tmp_path,
        "from steadyhand.runtime.contracts import Decision\n"
        "class Mine:\n"
        "    def __init__(self, setup): pass\n"
        "    def combine(self, seen, trusted, advice):\n"
        "        return Decision([1e9 / (1 - seen.tick)], True)\n",
    )
    site = steadyhand.load(template("linear"), combiner=combiner, advisors=["lqr"])
    with site.open() as session:
        assert session.step().applied == [10_000]
        failed = session.step()
        assert (failed.mode, failed.reason) == ("trusted", "the combiner Mine failed")


def test_combiners_chain(template):
    overrides = {"combiner.use": ["limits-only", "budget"], "advisors.a.use": "turncoat"}
    budget = steadyhand.load(template("linear"), overrides).simulate("100ms")["budget"]
    assert budget["worst_excess"] <= budget["stake"] == 40


def test_an_error_in_the_loop_still_leaves_the_equipment_safe(template):
    site = steadyhand.load(template("garage"), advisors=[])
    with pytest.raises(ZeroDivisionError), site.open() as session:
        session.run(3600, lambda record: 1 / int(not record.applied.any()))
    assert not session.simulator.cars.pilot_a.any()


@pytest.fixture
def machine(monkeypatch):
    """A monotonic clock and a wall clock that move only when told, or by sleeping."""

    class Machine:
        now_ns, wall_offset_s = 5 * MS, 1000.0

        def monotonic_ns(self):
            return self.now_ns

        def time(self):
            return self.now_ns / 1e9 + self.wall_offset_s

        def sleep(self, seconds):
            self.now_ns += round(seconds * 1e9)

    monkeypatch.setattr(clock, "time", fake := Machine())
    return fake


def test_an_overrun_skips_slots_and_keeps_the_grid(machine):
    real, ticks = clock.RealClock(100 * MS), []
    for work_ms in (10, 250, 10, 10):
        ticks.append(real.wait(real.following(ticks[-1].index if ticks else -1)))
        machine.now_ns += work_ms * MS
    assert [tick.index for tick in ticks] == [0, 1, 4, 5]
    assert [tick.elapsed_s for tick in ticks] == pytest.approx([0, 0.1, 0.4, 0.5])


def test_a_jump_of_the_wall_clock_moves_time_and_not_ticks(machine):
    real = clock.RealClock(100 * MS)
    first = real.wait(0)
    machine.wall_offset_s -= 3600
    second = real.wait(real.following(0))
    assert (second.index, second.time - first.time) == (1, pytest.approx(0.1 - 3600))
