def test_two_cars_share_the_breaker(run_site):
    run = run_site("site.toml")
    run.until(lambda tick: min(tick.readings["current_l1_a"]) >= 11, within="30s")
    assert run.trace.applied().sum(axis=1).max() <= 25
    assert run.summary()["limit_violations"] == 0


def test_losing_the_meter_sends_the_chargers_to_their_fallback(run_site):
    run = run_site("site.toml")
    run.until(lambda tick: min(tick.applied) >= 12, within="30s")
    run.inject("silence", "grid")
    run.until(lambda tick: max(tick.applied) <= 6, within="10s")
    assert "grid" in run.trace.alarmed
    run.heal("grid")
    run.until(lambda tick: not tick.alarms, within="10s")


def test_other_load_takes_from_the_cars(run_site):
    run = run_site("site.toml")
    run.simulator.set_other_load("main", 9)
    assert run.advance("20s").applied()[-1].tolist() == [8, 8]
