"""What an advisor's process is told when it starts. Making one imports no advisor code."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from steadyhand.runtime.choices import Choice, split_use
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.registry import Offer
from steadyhand.runtime.settings import Duration, Section, validate
from steadyhand.runtime.sitefile import Table

_LONGEST_DEFAULT_DEADLINE_S = 2.0


class ProcessSettings(Section):
    """Keys of an `[advisors.NAME]` table that the loop reads. The rest go to the advisor."""

    deadline: Duration | None = Field(
        None, description="How long a tick waits for advice. Default: half the period, at most 2 s."
    )
    every: int = Field(
        1, ge=1, le=10_000, strict=True, description="Ask once in this many ticks, for a plan."
    )
    memory_mb: int = Field(
        2048,
        ge=512,
        le=10**9,
        description="Cap on its address space. Under 512 MB, imports can hang.",
    )
    start_deadline: Duration = Field(20.0, description="How long it may take to start.")


@dataclass(frozen=True, slots=True)
class Brief:
    name: str
    advisor: Offer
    section: Table
    process: ProcessSettings
    plant: tuple[Offer, Table] | None
    """None while the plant has mistakes: the advisor's settings are then only checked."""
    directory: Path
    context: Context
    seed: int
    needs: tuple[str, ...] = ()
    """The extras that the site's combiners need of it."""
    on_wall_clock: bool = False

    @property
    def deadline_s(self) -> float:
        period_s = self.context.period_s
        if self.process.deadline is None:
            return min(period_s / 2, _LONGEST_DEFAULT_DEADLINE_S)
        return min(self.process.deadline, 0.9 * period_s)  # the tick must still fit its slot


def brief_for(
    name: str, section: Table, directory: Path, context: Context, plant: Choice | None, seed: int
) -> Brief:
    advisor, rest = split_use(section, "advisor", "controller", directory=directory)
    ours = {key: rest.pop(key) for key in ProcessSettings.model_fields if key in rest}
    process = validate(ProcessSettings, ours, directory)
    model = (plant.offer, plant.section) if plant else None
    return Brief(name, advisor, rest, process, model, directory, context, seed)
