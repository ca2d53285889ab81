"""What the chargers truly add to the site's bill and to its CO2."""

from steadyhand.plugins.plants.garage.plant import Garage
from steadyhand.plugins.plants.garage.supply import Supply


class Bill:
    def __init__(self, garage: Garage) -> None:
        self.money = self.co2_kg = self.solar_kwh = 0.0
        self.follow(garage)

    def follow(self, garage: Garage) -> None:
        """Go by this garage's prices from now on."""
        self._settings = garage.settings
        self.supply = Supply(garage.context, garage.settings)

    @property
    def cost(self) -> float:
        return self.money + self._settings.co2_price_per_kg * self.co2_kg

    def add(self, time: float, kwh: float, hours: float) -> None:
        """Take the chargers' energy over a span in which nothing else changes."""
        price = self.supply.prices.at(time)
        if not self.supply.has_rates:
            self.money += price * kwh
            return
        solar_kwh = min(kwh, self._spare_kw(time) * hours)
        self.money += price * (kwh - solar_kwh) + self._export_price(price) * solar_kwh
        self.co2_kg += self.supply.value("co2", time) * kwh
        self.solar_kwh += solar_kwh

    def marginal(self, time: float) -> tuple[float, float, float]:
        """Return the cost of a kWh from the grid, the spare solar, and how much less that costs."""
        price, spare_kw = self.supply.prices.at(time), self._spare_kw(time)
        co2_cost = self._settings.co2_price_per_kg * self.supply.value("co2", time)
        return price + co2_cost, spare_kw, price - self._export_price(price)

    def figures(self) -> dict[str, float]:
        co2 = {} if self._settings.co2 is None else {"co2_kg": self.co2_kg}
        solar = {} if self._settings.solar is None else {"solar_kwh": self.solar_kwh}
        return {"bill": self.money, **co2, **solar}

    def _spare_kw(self, time: float) -> float:
        return max(self.supply.value("solar", time) - self.supply.value("other_load", time), 0.0)

    def _export_price(self, price: float) -> float:
        return price if self._settings.export_price is None else self._settings.export_price
