"""What the loop relies on in a sink."""

import logging
from logging.handlers import BufferingHandler

from steadyhand.runtime.episode import simulated_tables
from steadyhand.runtime.site import Site
from steadyhand.runtime.summary import Summary
from steadyhand.simulators.conformance.trials import Tests, expect


class SinkTests(Tests):
    """For the site's sinks, each in its own process."""

    def test_takes_a_whole_run_without_failing(self, site: Site) -> None:
        expect(site.sinks, "the site has no sink to test")
        log, errors = logging.getLogger("steadyhand"), BufferingHandler(10**6)
        errors.setLevel(logging.ERROR)
        log.addHandler(errors)
        try:
            dropped = self._run(site)["dropped"]
        finally:
            log.removeHandler(errors)
        expect(not errors.buffer, "\n".join(record.getMessage() for record in errors.buffer))
        expect(not any(dropped.values()), f"it hung or died, and missed ticks: {dropped}")

    def test_leaves_the_run_as_it_was(self, site: Site) -> None:
        """Override this for a sink that gives orders unasked."""
        watched, alone = self._run(site), self._run(Site(site.path, simulated_tables(site)))
        same = all(watched[key] == alone[key] for key in ("cost", "modes"))
        expect(same, "the run differs from one without the sink")

    def _run(self, site: Site) -> Summary:
        with site.open() as session:
            session.run(self.ticks * site.settings.period)
        return session.summary()
