"""The `battery-planner` advisor. It guarantees nothing: that is the combiner's job.

It learns the net load, and plans for the mean cost over the forecast and both ends of its
conformal interval. Where prices are known only as they begin, it learns those too.
"""

from steadyhand.plugins.advisors.battery_planner.ridge import Hedged, Ridge
from steadyhand.plugins.plants.battery.forecasts import Persistence
from steadyhand.plugins.plants.battery.mpc import Mpc
from steadyhand.plugins.plants.battery.plant import as_battery
from steadyhand.plugins.series.source import Source
from steadyhand.runtime.contracts import Plant


class BatteryPlanner(Mpc):
    def __init__(self, plant: Plant) -> None:
        price = as_battery(plant).settings.price
        live = isinstance(price, Source) and price.published is None
        super().__init__(plant, load=Hedged, price=Ridge if live else Persistence)
