"""How a site file names a series: a file's name, or a table that says more."""

from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PlainValidator, ValidationInfo

from steadyhand.plugins.series.stamps import fixed_zone
from steadyhand.plugins.series.tariff import minute_of_day
from steadyhand.runtime.settings import Moment, Number, Section, SiteFile, site_file, validate
from steadyhand.runtime.sitefile import zone_named


def _zone(name: object) -> tzinfo:
    return fixed_zone(str(name)) or zone_named(name)


def _published(text: object) -> int | None:
    return None if text == "live" else minute_of_day(text)


class Source(Section):
    file: SiteFile = Field(description="CSV, gzipped or not, or a reply of Nord Pool's API.")
    column: str | None = Field(None, description="The title over the values, if there is a choice.")
    time_column: str | None = Field(
        None, description="The title over the times. Default: the first that holds times."
    )
    unit: str | None = Field(
        None, description='Such as "EUR/MWh", "ct/kWh", "W" or "g/kWh". Default: the title\'s.'
    )
    timezone: Annotated[tzinfo, PlainValidator(_zone)] | None = Field(
        None,
        description='Of times with no offset: a name, or "+10:00" for a clock that never changes. '
        "Default: the title's, or else the site's.",
    )
    filter: dict[str, str | int] = Field(
        {}, description='Only the rows with these cells, as in { NODE = "NP15SLAK_5_N001" }.'
    )
    year: int | None = Field(None, ge=1970, lt=2200, description="For dates that give none.")
    gaps: Literal["refuse", "hold"] = Field(
        "refuse", description='With "hold", the last value stands wherever one is missing.'
    )
    scale: Number = Field(1, description="Multiplies every value.")
    published: Annotated[int | None, PlainValidator(_published)] = Field(
        13 * 60,
        description='For prices: when tomorrow\'s are known, by default "13:00", '
        'or "live" if each is known only as it begins.',
    )
    move_to: Moment | None = Field(
        None, description="Shifts the series in time, so that its first row falls here."
    )

    def __hash__(self) -> int:
        return hash((self.file, self.column))


def read_source(value: object, info: ValidationInfo) -> Source:
    if isinstance(value, str | Path):
        return Source.model_construct(file=site_file(value, info))
    if isinstance(value, dict):
        return validate(Source, value, Path((info.context or {}).get("directory", "")))
    raise ValueError(f"found {value!r:.60}. Give a file's name, or a table with `file` in it.")


def read_number_or_source(value: object, info: ValidationInfo) -> float | Source:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e9:
        return float(value)
    return read_source(value, info)


NumberOrSeries = Annotated[float | Source, PlainValidator(read_number_or_source)]
