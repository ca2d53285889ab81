"""A battery in a garage. It has a share of its circuit to itself, and the chargers have the rest.

That share is held back whether the battery charges, rests or discharges, on its circuit and on all
above it. So nothing that it does is headroom for the chargers, and the two plants are independent.
"""

from collections.abc import Sequence

from pydantic import Field

from steadyhand.plugins.plants.battery.fields import BATTERY
from steadyhand.plugins.plants.battery.plant import Battery
from steadyhand.plugins.plants.battery.settings import BatterySettings, StoreSettings
from steadyhand.plugins.plants.garage.limits import upstream
from steadyhand.plugins.plants.garage.plant import Garage
from steadyhand.plugins.plants.garage.settings import Circuit, CircuitName, GarageSettings
from steadyhand.plugins.plants.joined.plant import Joined
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.settings import Positive
from steadyhand.runtime.spaces import Input


class Housed(StoreSettings):
    circuit: CircuitName = Field(description="The circuit that feeds it, evenly on three lines.")
    share: Positive = Field(lt=1, description="The share of that circuit's rating that is its own.")


class GarageBatterySettings(GarageSettings):
    battery: Housed = Field(description="The battery. It buys and sells at the garage's price.")


class GarageBattery(Joined):
    Settings = GarageBatterySettings
    reloadable = Garage.reloadable

    def __init__(self, context: Context, settings: GarageBatterySettings) -> None:
        self.settings, housed = settings, settings.battery
        share_a = housed.share * min(settings.rated_a(housed.circuit))
        self.share_kw = 3 * share_a * settings.line_to_neutral_v / 1000
        circuits = settings.circuits | _less_the_share(settings, share_a)
        self.garage = Garage(context, settings.model_copy(update={"circuits": circuits}))
        alone = BatterySettings.model_construct(
            **{name: getattr(housed, name) for name in StoreSettings.model_fields},
            price=settings.price,
            meter=False,
            import_limit_kw=self.share_kw,
            export_limit_kw=self.share_kw,
        )
        self.battery = Battery(context, alone)
        super().__init__(context, {"garage": self.garage, "battery": self.battery})

    def inputs(self) -> Sequence[Input]:
        """No price: one that is entered would reach the chargers, and not the battery."""
        return [each for each in self.garage.inputs() if each.field != "price"]

    def describe(self) -> Sequence[str]:
        held = f"{self.share_kw:.3g} kW of {self.settings.battery.circuit}"
        return [*super().describe(), f"The battery has {held} to itself, whatever it is doing."]


def _less_the_share(settings: GarageBatterySettings, share_a: float) -> dict[str, Circuit]:
    """Return the battery's circuit and those above it, as the chargers have them."""
    problems, circuits = Problems(), {}
    if BATTERY in (*settings.chargers, *settings.meters):
        problems.add("battery", "a charger or a meter has this name too. Rename that.")
    for name, _ in upstream(settings, settings.battery.circuit):
        circuit = settings.circuits[name]
        if share_a >= min(settings.rated_a(name)):
            problems.add("battery.share", f"it would take all of {name}. Give less.")
        for meter_name, meter in settings.meters.items():
            if meter.circuit == name and meter.includes_chargers:
                message = "it would take discharge for headroom. Meter the other load alone."
                problems.add(f"meters.{meter_name}", message)
        left: dict[str, object] = {}
        if circuit.limit_a:
            left["limit_a"] = tuple(limit_a - share_a for limit_a in circuit.limit_a)
        if circuit.transformer_kva:
            left["transformer_kva"] = (
                circuit.transformer_kva - 3 * share_a * settings.line_to_neutral_v / 1000
            )
            share_a /= circuit.voltage_ratio
        circuits[name] = circuit.model_copy(update=left)
    problems.raise_any()
    return circuits
