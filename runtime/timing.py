"""`check --timing`: whether this machine can hold a site's period, tried on its simulator."""

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

from steadyhand.runtime.clock import NS_PER_S, RealClock
from steadyhand.runtime.realtime import Realtime
from steadyhand.runtime.settings import format_duration
from steadyhand.runtime.summary import Histogram, Summary

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

MOST_OVERRUNS = 0.001
_LONGEST_TRIED_PERIOD_S = 0.1  # a slower site has its ticks timed back to back
_TICKS_BACK_TO_BACK = 200


@dataclass(frozen=True, slots=True)
class Timing:
    period_s: float
    empty: Summary
    """Of a loop that only wakes up."""
    loaded: Summary
    """Of the site, with its advisors, and without its devices, sinks and recording."""

    @property
    def holds(self) -> bool:
        busy_us = self.empty["timing_us"]["lateness_p99"] + self.loaded["timing_us"]["tick_p99"]
        return overrun_share(self.loaded) < MOST_OVERRUNS and busy_us < self.period_s * 1e6

    def describe(self) -> list[str]:
        wake, work = self.empty["timing_us"], self.loaded["timing_us"]
        priority = self.empty["realtime"]["priority"]
        period = format_duration(self.period_s)
        lines = [
            f"At {f'FIFO priority {priority}' if priority else 'ordinary priority'}, an empty loop "
            f"woke {wake['lateness_p50']:,.0f} us late at the median and "
            f"{wake['lateness_p99']:,.0f} us at the 99th percentile, and skipped "
            f"{overrun_share(self.empty):.2%} of its slots.",
            f"On its simulator, the site's tick took {work['tick_p50']:,.0f} us at the median and "
            f"{work['tick_p99']:,.0f} us at the 99th percentile. It skipped "
            f"{overrun_share(self.loaded):.2%} of its slots, and advice was late "
            f"{self.loaded['advice']['late']} times in {self.loaded['ticks']} ticks.",
        ]
        if self.holds:
            return [*lines, f"This machine held a period of {period}, under its present load."]
        remedy = "Free a core" if priority else "Set realtime.priority, free a core"
        return [*lines, f"This machine did not hold {period}. {remedy}, or lengthen site.period."]


def overrun_share(summary: Summary) -> float:
    return float(summary["overruns"] / max(1, summary["overruns"] + summary["ticks"]))


def measure(site: "Site", duration_s: float = 4.0) -> Timing:
    """Run an empty loop and then the site, each for `duration_s`. No device or file is touched."""
    period_s = site.settings.period
    trial = copy.copy(site)
    trial.drivers, trial.sinks, trial.faults = {}, {}, []
    real_time = period_s <= _LONGEST_TRIED_PERIOD_S
    with trial.open(real_time=real_time) as session:
        loaded = session.run(duration_s if real_time else _TICKS_BACK_TO_BACK * period_s)
    with Realtime(site.realtime, period_s) as realtime:
        empty = run_empty(realtime, min(period_s, _LONGEST_TRIED_PERIOD_S), duration_s)
    return Timing(period_s, empty, loaded)


def run_empty(realtime: Realtime, period_s: float, duration_s: float) -> Summary:
    """Return the figures of a loop that does nothing: what the machine alone costs."""
    clock = RealClock(round(period_s * NS_PER_S), spin_ns=realtime.spin_ns)
    lateness, ticks, index = Histogram(), 0, -1
    while (index + 1) * period_s < duration_s:
        tick = clock.wait(clock.following(index))
        lateness.add(tick.lateness_ns)
        ticks, index = ticks + 1, tick.index
    return {
        "ticks": ticks,
        "overruns": index + 1 - ticks,
        "timing_us": {
            f"lateness_p{percent}": lateness.percentile_us(percent) for percent in (50, 99)
        },
        "realtime": realtime.granted,
    }
