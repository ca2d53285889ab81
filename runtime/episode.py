"""A simulated run in which the caller sits in the advisor's seat. It is the loop's own cycle."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from copy import copy, deepcopy

from steadyhand.runtime.advisors.panel import Panel
from steadyhand.runtime.clock import ticks_in
from steadyhand.runtime.contracts import Advice
from steadyhand.runtime.cycle import Record
from steadyhand.runtime.session import Session
from steadyhand.runtime.site import Site
from steadyhand.runtime.sitefile import Table, assign, choose
from steadyhand.runtime.spaces import as_finite
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.wiring import wire_up

_NAME = "learner"


def simulated_tables(site: Site) -> Table:
    """Return a copy of the site's tables for a study, whose runs nobody should hear of."""
    return {key: deepcopy(table) for key, table in site.document.items() if key != "sinks"}


def with_learner(site: Site, overrides: Mapping[str, object], *, combiner: bool) -> Site:
    """Return the site with one seat, that of the model to come, with its combiner or with none."""
    document = simulated_tables(site)
    choose(document, None, None if combiner else "limits-only", None)
    assign(document, {**overrides, "advisors": {_NAME: {"use": "onnx"}}})
    return Site(site.path, document)


class Caller(Panel):
    """A panel with no process, whose advice is handed to it."""

    def __init__(self) -> None:
        super().__init__((), None, lockstep=True)
        self.advice: list[Advice] = []

    def collect(self) -> list[Advice]:
        return self.advice


class Episode:
    """Takes a site from `with_learner`. Its disturbances are those of `sim --seed`."""

    def __init__(self, site: Site, seed: int, duration_s: float | None = None) -> None:
        site = copy(site)
        site.settings = site.settings.model_copy(update={"seed": seed})
        self._shape = site.plant.action.low.shape
        self._caller, self._cleanup = Caller(), ExitStack()
        wiring = wire_up(site, real_time=False, wire=False, observe=False)
        self._session = self._cleanup.enter_context(Session(site, wiring, advisors=self._caller))
        assert wiring.simulator is not None
        self.simulator = wiring.simulator
        self.duration_s = duration_s or self.simulator.duration_s
        self.ticks_left = ticks_in(self.duration_s, wiring.clock.period_ns)
        self.observation = self._session.look()
        self.outcome = self.simulator.outcome()

    def step(self, action: object) -> tuple[Record, float]:
        """Advise, and return the tick's record and what it truly cost.

        As in any run, the controller acts in place of advice that is None or not usable.
        """
        self._caller.advice = []
        with suppress(TypeError, ValueError):
            self._caller.advice = [Advice(_NAME, as_finite(action, self._shape))]
        record = self._session.step()
        self.observation = self._session.look()
        before, self.outcome = self.outcome, self.simulator.outcome()
        self.ticks_left -= 1
        return record, self.outcome.cost - before.cost

    def summary(self) -> Summary:
        return self._session.summary()

    def close(self) -> None:
        self._cleanup.close()
