"""Takes up new advisors and prices while the loop runs.

All reading, checking and starting happens in a thread, in the loop's slack time. The loop only
swaps in the finished parts between two ticks, so a reload that fails changes nothing.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Literal

from steadyhand.runtime.advisors.panel import Panel
from steadyhand.runtime.chain import Chain
from steadyhand.runtime.policies import Trusted
from steadyhand.runtime.problems import InputError, Problems
from steadyhand.runtime.recording.runs import describe, differences
from steadyhand.runtime.sitefile import Table
from steadyhand.runtime.slack import Slack

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

log = logging.getLogger(__name__)

WATCH_S = 2.0


@dataclass(frozen=True, slots=True)
class Parts:
    """What a reload replaces."""

    site: "Site"
    description: Table
    advisors: Panel
    controller: Trusted
    combiner: Chain


class Reloader:
    """Also reloads by itself when a file that the plant read has changed, and has come to rest."""

    def __init__(self, site: "Site") -> None:
        self.ready: Parts | None = None
        self.slack = Slack(site.settings.period)
        self._site = site
        self._loaded = self._seen = _stamps(site)
        self._jobs: SimpleQueue[Panel | Literal["reload", "stop"]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="reloader", daemon=True)
        self._thread.start()

    def request(self) -> None:
        """Safe in a signal handler."""
        self._jobs.put("reload")

    def finish(self, unused: Panel, site: "Site") -> None:
        """Be told which site is now in force, and close the advisors that are not."""
        self._site, self.ready = site, None
        self._jobs.put(unused)

    def close(self) -> None:
        self._jobs.put("stop")
        self._thread.join(1.0)  # advisors that are still starting die with the loop
        if self.ready:
            self.ready.advisors.close()

    def _serve(self) -> None:
        asked = False
        while True:
            with suppress(Empty):
                job = self._jobs.get(timeout=WATCH_S)
                if isinstance(job, Panel):
                    job.close()
                elif job == "stop":
                    return
                asked |= job == "reload"
            before, self._seen = self._seen, _stamps(self._site)
            changed = any(self._loaded.get(path) != stamp for path, stamp in self._seen.items())
            if not self.ready and (asked or (changed and self._seen == before)):
                self._loaded |= self._seen
                self._try(reread=asked)
                asked = False

    def _try(self, *, reread: bool) -> None:
        try:
            with self.slack.confining():
                self.ready = self._prepare(self._site.reloaded(reread=reread))
        except InputError as error:
            log.warning("The reload is refused, and nothing changes:\n%s", error)
        except Exception:
            log.exception("The reload failed, and nothing changes.")

    def _prepare(self, site: "Site") -> Parts:
        self._loaded |= _stamps(site)
        description, problems = describe(site), Problems()
        allowed = {"advisors", *(f"plant.{key}" for key in self._site.plant.reloadable)}
        for place in sorted(_changes(self._site.document, site.document)):
            if not {place, place.partition(".")[0]} & allowed:
                problems.add(place, "cannot change while the loop runs. Put it back, or restart.")
        if not problems and differences(describe(self._site), description):
            problems.add("plant", "would have other parts or fields. Restart instead.")
        problems.raise_any(str(site.path))
        controller, combiner = site.make_controller(), site.make_combiner()
        advisors = Panel(site.advisors, site.plant, lockstep=False)
        if problems := advisors.start_fully():
            advisors.close()
            problems.raise_any(str(site.path))
        return Parts(site, description, advisors, controller, combiner)


def _changes(old: Table, new: Table) -> Iterator[str]:
    for section in old.keys() | new.keys():
        before, after = old.get(section, {}), new.get(section, {})
        if isinstance(before, dict) and isinstance(after, dict):
            keys = before.keys() | after.keys()
            yield from (f"{section}.{key}" for key in keys if before.get(key) != after.get(key))
        elif before != after:
            yield section


def _stamps(site: "Site") -> dict[str, tuple[int, int]]:
    stamps = {}
    for path in site.files.values():
        with suppress(OSError):  # it may be in the middle of being replaced
            stamps[str(path)] = (path.stat().st_mtime_ns, path.stat().st_size)
    return stamps
