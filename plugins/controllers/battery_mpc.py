"""The `persistence-mpc` controller: it plans as if tomorrow were like today."""

from steadyhand.plugins.plants.battery.forecasts import Persistence
from steadyhand.plugins.plants.battery.mpc import Mpc
from steadyhand.plugins.plants.battery.plant import Battery


class PersistenceMpc(Mpc):
    def __init__(self, plant: Battery) -> None:
        super().__init__(plant, load=Persistence, price=Persistence)
