"""What a series can measure: its units as people write them, and its plausible size."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_WATT_HOURS = {"wh": 1e-3, "kwh": 1.0, "mwh": 1e3}
_KILOGRAMS = {"g": 1e-3, "kg": 1.0, "t": 1e3, "lb": 0.45359237, "lbs": 0.45359237}
_HUNDREDTHS = {"cts", "cent", "cents", "eurct", "eurocent", "pence", "gbx", "öre", "øre", "ore"}
# These count only right before the kWh: elsewhere, GR is Greece and CT is Connecticut.
_SHORT_HUNDREDTHS = re.compile(r"\b(c|ct|p|rp|gr|ct? ?eur)( per| pro)? kwh\b")
_ABOUT_A_EURO = {"", "EUR", "USD", "GBP", "CHF"}
_OTHER_MONEY = {"AUD", "BGN", "CAD", "CZK", "DKK", "HUF", "JPY", "NOK", "NZD", "PLN", "RON", "SEK"}
_SIGNS = str.maketrans({"€": " eur ", "$": " usd ", "£": " gbp ", "¢": " ct "})


@dataclass(frozen=True, slots=True)
class Unit:
    factor: float
    """To the quantity's own unit."""
    currency: str = ""
    per_row: bool = False
    """An energy for each row, where a power is wanted."""
    typical: float = 1e9
    """The most that the median size of the values can be, in the quantity's own unit."""
    extreme: float = 1e9
    """The most that any can be."""


@dataclass(frozen=True, slots=True)
class Quantity:
    unit: str
    example: str
    """Of another unit, for messages."""
    hints: tuple[str, ...]
    """Words that mark its column, where there are several."""
    parse: Callable[[list[str]], Unit | None]
    bare: Unit | None
    """What a value with no unit is taken for."""

    def unit_in(self, text: str) -> Unit | None:
        spaced = re.sub(r"(?<=[a-z]{2})Per(?=[MkK])", " ", text).casefold().translate(_SIGNS)
        return self.parse(re.findall(r"[^\W\d_]+", spaced))


def _energy_kwh(words: list[str]) -> float | None:
    return next((_WATT_HOURS[word] for word in reversed(words) if word in _WATT_HOURS), None)


def _price(words: list[str]) -> Unit | None:
    in_cents = _HUNDREDTHS.intersection(words) or _SHORT_HUNDREDTHS.search(" ".join(words))
    cents = 100 if in_cents else 1
    if not (per_kwh := _energy_kwh(words) or cents > 1):
        return None
    known = _ABOUT_A_EURO | _OTHER_MONEY
    currency = next((word.upper() for word in words if word.upper() in known), "")
    # No market has paid 20 euros for a kWh, and no tariff averages 2.
    size = 1 if currency in _ABOUT_A_EURO else 500
    return Unit(1 / cents / per_kwh, currency, typical=2 * size, extreme=20 * size)


def _power(words: list[str]) -> Unit | None:
    for word in reversed(words):
        if word in _WATT_HOURS or f"{word}h" in _WATT_HOURS:
            return Unit(_WATT_HOURS[f"{word.removesuffix('h')}h"], per_row=word in _WATT_HOURS)
    return None


def _carbon(words: list[str]) -> Unit | None:
    masses = [_KILOGRAMS[w] for word in words if (w := word.removesuffix("co")) in _KILOGRAMS]
    per_kwh = _energy_kwh(words)
    return Unit(masses[-1] / per_kwh, typical=1.5, extreme=5) if masses and per_kwh else None


PRICE = Quantity("per kWh", "EUR/MWh", ("price", "preis", "prix", "lmp"), _price, _price(["kwh"]))
LOAD = Quantity("kW", "W", ("load", "consumption", "demand"), _power, None)
SOLAR = Quantity("kW", "W", ("solar", "pv", "generation"), _power, None)
CO2 = Quantity("kg/kWh", "g/kWh", ("moer", "co2", "carbon"), _carbon, _carbon(["kg", "kwh"]))
