"""Every registered plugin, on the first template that it suits."""

import socket
from functools import cache

import pytest

import steadyhand
from steadyhand.runtime import registry
from steadyhand.runtime.sitefile import read_toml
from steadyhand.simulators import conformance
from tests.models import linear_model

TEMPLATES = sorted(registry.names("template"), key=lambda name: name != "linear")


class Brief:
    """Short runs, and deadlines that only a plugin which hangs would miss on a loaded machine."""

    ticks = 60
    slowness = 1000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("templates")
    for name in TEMPLATES:
        steadyhand.init(name, folder / name)
    return folder


@cache
def home_of(folder, kind, name):
    """Templates that use the plugin come first, since they have its settings."""
    quoted = f'"{name}"'
    refusals = []
    for template in sorted(
        TEMPLATES, key=lambda t: quoted not in (folder / t / "site.toml").read_text()
    ):
        try:
            choice = (
                {"advisors": [name]}
                if kind == "advisor"
                else {kind: name, "advisors": ["turncoat"]}
            )
            site = steadyhand.load(folder / template, **choice)
            if kind == "advisor":
                conformance.AdvisorTests().build(site)
            return site
        except (steadyhand.InputError, AttributeError) as error:
            refusals.append(f"{template}: {error}")
    pytest.fail("\n".join([f"{name} suits no template:", *refusals]))


@pytest.mark.parametrize("name", registry.names("controller"))
class TestControllers(Brief, conformance.ControllerTests):
    @pytest.fixture
    def site(self, folder, name):
        return home_of(folder, "controller", name)


@pytest.mark.parametrize("name", registry.names("advisor"))
class TestAdvisors(Brief, conformance.AdvisorTests):
    @pytest.fixture
    def site(self, folder, name, request):
        if name == "onnx":
            request.getfixturevalue("onnxruntime")
            model = linear_model(folder / "model.onnx", [[-0.4], [-1.2], [0]])
            return steadyhand.load(folder / "linear", advisors=[str(model)])
        if name == "reward-model":
            (folder / "log.csv").write_text("state,action,cost\n" + "new,fast,1\n" * 5)
            table = {"use": name, "log": str(folder / "log.csv")}
            return steadyhand.load(folder / "finite", {"advisors.learner": table})
        return home_of(folder, "advisor", name)


@pytest.mark.parametrize("name", registry.names("combiner"))
class TestCombiners(Brief, conformance.CombinerTests):
    @pytest.fixture
    def site(self, folder, name):
        return home_of(folder, "combiner", name)


@pytest.mark.parametrize("name", registry.names("plant"))
class TestPlants(Brief, conformance.PlantTests):
    @pytest.fixture
    def site(self, folder, name):
        paths = (folder / template / "site.toml" for template in [name, *TEMPLATES])
        return steadyhand.load(
            next(p for p in paths if p.exists() and read_toml(p)["plant"]["use"] == name)
        )


@pytest.mark.parametrize("name", sorted(set(registry.names("controller")) - {"each"}))
def test_a_controller_that_check_accepts_can_act(folder, name):
    try:
        site = steadyhand.load(folder / "provisioning", controller=name, advisors=[])
    except steadyhand.InputError as error:
        assert "failed to start" not in str(error)  # noqa: PT017
    else:
        assert site.simulate("2h")["modes"]["safe"] == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("name", registry.names("driver"))
class TestDrivers(conformance.DriverTests):
    slowness = Brief.slowness

    @pytest.fixture
    def site(self, folder, name, tmp_path):
        modbus = {"driver": name, "at": f"tcp://127.0.0.1:{free_port()}", "emulated": True}
        serial = {"driver": name, "port": str(tmp_path / "tty"), "baud": 921_600, "emulated": True}
        lines = {"report": "{state.x0:.3f} {state.x1:.3f}", "command": "{u0:.3f}"}
        charger = {"circuit": "main", "lines": "L1-N", "max_current_a": 16, "fallback_a": 6}
        template, overrides = {
            "framed": ("linear", {"devices.box": serial}),
            "text": ("linear", {"devices.box": serial | lines}),
            "victron": ("battery", {"devices.battery": modbus}),
            "sunspec": ("battery", {"devices.battery": modbus, "plant.meter": False}),
            "profile": (
                "garage",
                {
                    "plant.circuits": {"main": {"limit_a": 32}},
                    "plant.chargers": {"bay": charger},
                    "devices.bay": modbus | {"profile": "alfen-eve"},
                },
            ),
        }[name]
        return steadyhand.load(folder / template, overrides | {"site.period": "200ms"}, advisors=[])


@pytest.mark.parametrize("name", registry.names("sink"))
class TestSinks(Brief, conformance.SinkTests):
    @pytest.fixture
    def site(self, folder, name, tmp_path, monkeypatch):
        """MQTT finds no broker on this port, which a sink must survive."""
        monkeypatch.setenv("STEADYHAND_STATE", str(tmp_path))
        table = {"host": "127.0.0.1", "port": free_port()}
        return steadyhand.load(folder / "linear", {f"sinks.{name}": table})
