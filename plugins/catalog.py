"""What this package offers, through the same hooks as any other."""

from steadyhand.runtime.hookspecs import Offers, hookimpl

_HERE = "steadyhand.plugins"


@hookimpl
def steadyhand_plants() -> Offers:
    return {
        "battery": f"{_HERE}.plants.battery.plant:Battery",
        "garage": f"{_HERE}.plants.garage.plant:Garage",
        "garage-battery": f"{_HERE}.plants.garage_battery:GarageBattery",
        "linear": f"{_HERE}.plants.linear.plant:Linear",
        "ventilator": f"{_HERE}.plants.ventilator.plant:Ventilator",
    }


@hookimpl
def steadyhand_controllers() -> Offers:
    return {
        "each": f"{_HERE}.controllers.each:Each",
        "earliest-deadline": f"{_HERE}.controllers.priority:EarliestDeadline",
        "fair-share": f"{_HERE}.controllers.fair_share:FairShare",
        "least-laxity": f"{_HERE}.controllers.priority:LeastLaxity",
        "lqr": f"{_HERE}.controllers.lqr:Lqr",
        "persistence-mpc": f"{_HERE}.controllers.battery_mpc:PersistenceMpc",
        "price-quantile": f"{_HERE}.controllers.battery_rules:PriceQuantile",
        "self-consumption": f"{_HERE}.controllers.battery_rules:SelfConsumption",
        "pid": f"{_HERE}.controllers.pid:Pid",
    }


@hookimpl
def steadyhand_advisors() -> Offers:
    return {
        "battery-planner": f"{_HERE}.advisors.battery_planner.planner:BatteryPlanner",
        "each": f"{_HERE}.controllers.each:EachAdvisor",
        "garage-planner": f"{_HERE}.advisors.garage_planner.planner:GaragePlanner",
        "iterative-learning": f"{_HERE}.advisors.ventilator.iterative:IterativeLearning",
        "lung-identifier": f"{_HERE}.advisors.ventilator.identifying:Identifying",
        "onnx": f"{_HERE}.advisors.onnx:Onnx",
        "turncoat": f"{_HERE}.advisors.turncoat:Turncoat",
    }


@hookimpl
def steadyhand_combiners() -> Offers:
    return {
        "budget": f"{_HERE}.combiners.budget:Budget",
        "limits-only": f"{_HERE}.combiners.limits_only:LimitsOnly",
    }


@hookimpl
def steadyhand_sinks() -> Offers:
    return {
        "dashboard": f"{_HERE}.sinks.dashboard.sink:Dashboard",
        "metrics": f"{_HERE}.sinks.metrics:Metrics",
        "mqtt": f"{_HERE}.sinks.mqtt.sink:Mqtt",
    }


@hookimpl
def steadyhand_templates() -> Offers:
    return {
        "battery": f"{_HERE}:templates/battery.toml",
        "garage": f"{_HERE}:templates/garage.toml",
        "garage-battery": f"{_HERE}:templates/garage-battery.toml",
        "linear": f"{_HERE}:templates/linear.toml",
        "ventilator": f"{_HERE}:templates/ventilator.toml",
    }


@hookimpl
def steadyhand_commands() -> Offers:
    return {
        "compare": f"{_HERE}.studies.compare.command:compare",
        "new": f"{_HERE}.scaffold.command:new",
        "train": f"{_HERE}.studies.train.command:train",
        "demo": f"{_HERE}.studies.demo:demo",
        "export": f"{_HERE}.studies.replays:export",
        "replay": f"{_HERE}.studies.replays:replay",
        "report": f"{_HERE}.studies.report.command:report",
    }
