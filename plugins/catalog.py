"""What this package offers, through the same hooks as any other."""

from steadyhand.runtime.hookspecs import Offers, hookimpl

_HERE = "steadyhand.plugins"


@hookimpl
def steadyhand_plants() -> Offers:
    return {
        "battery": f"{_HERE}.plants.battery.plant:Battery",
        "building": f"{_HERE}.plants.building:Building",
        "cogeneration": f"{_HERE}.plants.cogeneration:Cogeneration",
        "datacenter": f"{_HERE}.plants.datacenter:Datacenter",
        "finite": f"{_HERE}.plants.finite.plant:Finite",
        "garage": f"{_HERE}.plants.garage.plant:Garage",
        "garage-battery": f"{_HERE}.plants.garage_battery:GarageBattery",
        "linear": f"{_HERE}.plants.linear.plant:Linear",
        "link": f"{_HERE}.plants.link.plant:Link",
        "network": f"{_HERE}.plants.network.plant:Network",
        "provisioning": f"{_HERE}.plants.provisioning:Provisioning",
        "quadcopter": f"{_HERE}.plants.quadcopter:Quadcopter",
        "ventilator": f"{_HERE}.plants.ventilator.plant:Ventilator",
    }


@hookimpl
def steadyhand_controllers() -> Offers:
    return {
        "adaptive-gpc": f"{_HERE}.controllers.adaptive_gpc:AdaptiveGpc",
        "bandit-gpc": f"{_HERE}.controllers.bandit_gpc:BanditGpc",
        "black-box": f"{_HERE}.controllers.exploring:BlackBox",
        "each": f"{_HERE}.controllers.each:Each",
        "earliest-deadline": f"{_HERE}.controllers.priority:EarliestDeadline",
        "explore-then-gpc": f"{_HERE}.controllers.exploring:ExploreThenGpc",
        "fair-share": f"{_HERE}.controllers.fair_share:FairShare",
        "fixed": f"{_HERE}.controllers.fixed:Fixed",
        "follow-demand": f"{_HERE}.controllers.dispatch:FollowDemand",
        "full-capacity": f"{_HERE}.plants.datacenter:FullCapacity",
        "functional-steiner": f"{_HERE}.controllers.steiner:FunctionalSteiner",
        "gpc": f"{_HERE}.controllers.gpc:Gpc",
        "grc": f"{_HERE}.controllers.grc:Grc",
        "greedy": f"{_HERE}.controllers.greedy:Greedy",
        "h-infinity": f"{_HERE}.controllers.hinfinity:HInfinity",
        "igpc": f"{_HERE}.controllers.episodic:Igpc",
        "ilc": f"{_HERE}.controllers.episodic:Ilc",
        "illa": f"{_HERE}.controllers.link_loops:Illa",
        "ilqr": f"{_HERE}.controllers.episodic:Ilqr",
        "least-laxity": f"{_HERE}.controllers.priority:LeastLaxity",
        "linear-programme": f"{_HERE}.controllers.exact:LinearProgramme",
        "lqr": f"{_HERE}.controllers.lqr:Lqr",
        "mpc": f"{_HERE}.controllers.mpc:Mpc",
        "olla": f"{_HERE}.controllers.link_loops:Olla",
        "olla-pi": f"{_HERE}.controllers.link_loops:OllaPi",
        "persistence-mpc": f"{_HERE}.controllers.battery_mpc:PersistenceMpc",
        "pid": f"{_HERE}.controllers.pid:Pid",
        "policy-iteration": f"{_HERE}.controllers.exact:PolicyIteration",
        "price-quantile": f"{_HERE}.controllers.battery_rules:PriceQuantile",
        "self-consumption": f"{_HERE}.controllers.battery_rules:SelfConsumption",
        "spectral-lqr": f"{_HERE}.controllers.spectral_lqr:SpectralLqr",
        "steiner": f"{_HERE}.controllers.steiner:Steiner",
        "value-iteration": f"{_HERE}.controllers.exact:ValueIteration",
    }


@hookimpl
def steadyhand_advisors() -> Offers:
    return {
        "approximate-dp": f"{_HERE}.advisors.approximate_dp:ApproximateDp",
        "battery-planner": f"{_HERE}.advisors.battery_planner.planner:BatteryPlanner",
        "bayes-la": f"{_HERE}.advisors.bayes_la:BayesLa",
        "contextual-gp": f"{_HERE}.advisors.contextual_gp:ContextualGp",
        "each": f"{_HERE}.controllers.each:EachAdvisor",
        "excitation": f"{_HERE}.advisors.excitation:Excitation",
        "forecaster": f"{_HERE}.advisors.forecaster:Forecaster",
        "garage-planner": f"{_HERE}.advisors.garage_planner.planner:GaragePlanner",
        "iterative-learning": f"{_HERE}.advisors.ventilator.iterative:IterativeLearning",
        "linucb": f"{_HERE}.advisors.linucb:LinUcb",
        "lookahead": f"{_HERE}.advisors.lookahead:Lookahead",
        "lung-identifier": f"{_HERE}.advisors.ventilator.identifying:Identifying",
        "network-thompson": f"{_HERE}.advisors.network_thompson.advisor:NetworkThompson",
        "onnx": f"{_HERE}.advisors.onnx:Onnx",
        "q-learning": f"{_HERE}.advisors.q_learning:QLearning",
        "reward-model": f"{_HERE}.advisors.reward_model:RewardModel",
        "tree-search": f"{_HERE}.advisors.tree_search:TreeSearch",
        "turncoat": f"{_HERE}.advisors.turncoat:Turncoat",
        "ucb": f"{_HERE}.advisors.ucb:Ucb",
    }


@hookimpl
def steadyhand_combiners() -> Offers:
    return {
        "adaptive-lambda": f"{_HERE}.combiners.regulating:AdaptiveLambda",
        "adaptive-switch": f"{_HERE}.combiners.chasing.adaptive:AdaptiveSwitch",
        "blend": f"{_HERE}.combiners.prop:Blend",
        "budget": f"{_HERE}.combiners.budget:Budget",
        "dart": f"{_HERE}.combiners.chasing.dart:Dart",
        "interp": f"{_HERE}.combiners.chasing.interp:Interp",
        "limits-only": f"{_HERE}.combiners.limits_only:LimitsOnly",
        "lyapunov-gate": f"{_HERE}.combiners.regulating:LyapunovGate",
        "multiplicative-weights": f"{_HERE}.combiners.chasing.weights:MultiplicativeWeights",
        "prop": f"{_HERE}.combiners.prop:Prop",
        "self-tuning": f"{_HERE}.combiners.regulating:SelfTuning",
        "switch": f"{_HERE}.combiners.chasing.switch:Switch",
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
        "building": f"{_HERE}:templates/building.toml",
        "cogeneration": f"{_HERE}:templates/cogeneration.toml",
        "datacenter": f"{_HERE}:templates/datacenter.toml",
        "finite": f"{_HERE}:templates/finite.toml",
        "garage": f"{_HERE}:templates/garage.toml",
        "garage-battery": f"{_HERE}:templates/garage-battery.toml",
        "linear": f"{_HERE}:templates/linear.toml",
        "link": f"{_HERE}:templates/link.toml",
        "network": f"{_HERE}:templates/network.toml",
        "provisioning": f"{_HERE}:templates/provisioning.toml",
        "quadcopter": f"{_HERE}:templates/quadcopter.toml",
        "rooms": f"{_HERE}:templates/rooms.toml",
        "ventilator": f"{_HERE}:templates/ventilator.toml",
    }


@hookimpl
def steadyhand_commands() -> Offers:
    return {
        "choose": f"{_HERE}.studies.choose.command:choose",
        "compare": f"{_HERE}.studies.compare.command:compare",
        "demo": f"{_HERE}.studies.demo:demo",
        "export": f"{_HERE}.studies.replays:export",
        "identify": f"{_HERE}.studies.identify.command:identify",
        "new": f"{_HERE}.scaffold.command:new",
        "replay": f"{_HERE}.studies.replays:replay",
        "report": f"{_HERE}.studies.report.command:report",
        "stress": f"{_HERE}.studies.stress.command:stress",
        "train": f"{_HERE}.studies.train.command:train",
    }
