"""The `[plant]` table of a battery."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steadyhand.plugins.series.prices import PriceSetting
from steadyhand.runtime.settings import Duration, NonNegative, Number, Positive, Section

Share = Annotated[float, Field(strict=True, ge=0, le=1)]
Efficiency = Annotated[float, Field(strict=True, ge=0.5, le=1)]


class PackSettings(Section):
    """The cells and their inverter."""

    capacity_kwh: Positive = Field(le=1e7, description="What it stores between 0% and 100%.")
    max_charge_kw: Positive = Field(le=1e7, description="The most that it may take, as AC.")
    max_discharge_kw: Positive = Field(le=1e7, description="The most that it may give, as AC.")
    min_charge: Share = Field(description="The share of its capacity that must stay, as in 0.1.")
    max_charge: Share = Field(description="The share that it may be filled to, as in 0.95.")
    charge_margin: Share = Field(
        0.03,
        description="Kept clear of those two, for error in the readings and efficiencies. None is "
        "kept at 0 and 1, where the battery stops by itself.",
    )
    charge_efficiency: Efficiency = Field(0.95, description="Stored energy over AC energy taken.")
    discharge_efficiency: Efficiency = Field(
        0.95, description="AC energy given over stored energy."
    )

    @property
    def charge_range(self) -> tuple[float, float]:
        """The shares that the battery is steered between."""
        return (
            self.min_charge + self.charge_margin * (self.min_charge > 0),
            self.max_charge - self.charge_margin * (self.max_charge < 1),
        )

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.charge_range[0] >= self.charge_range[1]:
            raise ValueError("min_charge, max_charge and charge_margin leave no room. Widen them.")
        return self


class StoreSettings(PackSettings):
    """A battery that trades, wherever it stands."""

    charge_resolution: Share = Field(
        0.01, le=0.2, description="The step in which it reports its state of charge."
    )
    wear_per_kwh: NonNegative = Field(0.01, description="The cost of storing or releasing a kWh.")
    price_limits: tuple[Number, Number] | None = Field(
        None,
        description="The lowest and highest price per kWh that can occur, for the copying reserve. "
        "Default: a tariff's own, or -0.15 and 2 for dollars and -0.5 and 4 for euros.",
    )
    reserve: Literal["auto", "published", "copying"] = Field(
        "auto", description="Whether the budget rests on published prices or on `price_limits`."
    )
    horizon: Duration = Field(
        36 * 3600.0, ge=3600, le=72 * 3600, description="How far ahead policies see and plan."
    )
    slot: Duration = Field(
        900.0, ge=60, le=3600, description="The step of plans and prices, if the period is shorter."
    )

    @model_validator(mode="after")
    def _has_prices_in_order(self) -> Self:
        if self.price_limits and self.price_limits[0] > self.price_limits[1]:
            raise ValueError("price_limits has the highest price first. Swap them.")
        return self


class BatterySettings(StoreSettings):
    import_limit_kw: NonNegative = Field(description="The most that the site may take.")
    export_limit_kw: NonNegative = Field(description="The most that the site may feed in.")
    meter: bool = Field(
        True,
        description="Whether a grid meter shows the site's load and solar. Without one, the "
        "battery is alone on its connection.",
    )
    price: PriceSetting = Field(
        description="Per kWh: a number, a list of time-of-use schedules, or a series' file."
    )
    import_fee: NonNegative = Field(0, description="Added to the price of each kWh taken.")
    export_price: PriceSetting | None = Field(
        None, description="Paid for each kWh fed in, in the same forms. Default: `price`."
    )
