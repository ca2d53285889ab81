"""The figures of a real rig, from its own sensor."""

from steadyhand.plugins.plants.ventilator.state import State
from steadyhand.runtime.contracts import Outcome, Tally
from steadyhand.runtime.spaces import Action, Observation, Readings


class Scores:
    """The scores of finished breaths."""

    def __init__(self) -> None:
        self._breaths = 0
        self._total = self._first = 0.0

    def add(self, score: float) -> None:
        self._first = self._first if self._breaths else score
        self._breaths += 1
        self._total += score

    def outcome(self, violations: int, peak_cmh2o: float) -> Outcome:
        """The mean leaves out the first breath, which starts from rest and is never advised."""
        mean = self._total if self._breaths else None
        if self._breaths > 1:
            mean = (self._total - self._first) / (self._breaths - 1)
        figures = {"mean_error_cmh2o": mean, "peak_cmh2o": peak_cmh2o, "breaths": self._breaths}
        return Outcome(self._total, violations, figures)


class BreathTally(Tally):
    def __init__(self, limit_cmh2o: float) -> None:
        self._limit_cmh2o = limit_cmh2o
        self._scores = Scores()
        self._open_score: float | None = None
        self._peak_cmh2o = 0.0
        self._violations = 0

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        state = State.of(observation)
        if self._open_score is not None and not state.inspiring:
            self._scores.add(self._open_score)
        ventilating = state.inspiring and not state.latch and state.silent_s >= 0
        self._open_score = state.error_cmh2o if ventilating else None
        self._peak_cmh2o = max(self._peak_cmh2o, state.pressure_cmh2o)
        self._violations += bool(state.fresh and state.pressure_cmh2o > self._limit_cmh2o)

    def outcome(self) -> Outcome:
        return self._scores.outcome(self._violations, self._peak_cmh2o)
