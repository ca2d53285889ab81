"""A SunSpec device's table in a site file."""

from typing import Literal

from pydantic import Field, field_validator

from steadyhand.hal.storage import StorageSettings
from steadyhand.runtime.settings import Duration


class SunSpecSettings(StorageSettings):
    control: Literal[704, 124] | None = Field(
        None, description="The model that commands it. Default: 704 if it has that, or else 124."
    )
    revert_after: Duration = Field(
        60.0,
        le=28800,
        description='How long it keeps a command that is not renewed; "0" if it has no such timer.',
    )
    meter_positive: Literal["import", "export"] | None = Field(
        None,
        description="What a positive power means on its grid meter, which SunSpec leaves to the "
        "maker. Give it for a meter, or for a battery that has the meter's model too.",
    )

    @field_validator("revert_after")
    @classmethod
    def _in_whole_seconds(cls, revert_s: float) -> float:
        if revert_s % 1:
            raise ValueError("the timer counts whole seconds. Round it.")
        return revert_s

    @property
    def reads_meter(self) -> bool:
        return self.meter_positive is not None

    @property
    def unit_id(self) -> int:
        return 1 if self.unit is None else self.unit
