"""Tests that every plugin should pass. Subclass the one for its kind, and give a `site` fixture.

    class TestMine(AdvisorTests):
        @pytest.fixture
        def site(self):
            return steadyhand.load("site.toml", advisors=["mine"])

They sample, from fixed seeds: a pass is evidence, and no proof.
"""

from steadyhand.simulators.conformance.combiners import CombinerTests
from steadyhand.simulators.conformance.drivers import DriverTests
from steadyhand.simulators.conformance.plants import PlantTests
from steadyhand.simulators.conformance.policies import AdvisorTests, ControllerTests
from steadyhand.simulators.conformance.sinks import SinkTests

__all__ = [
    "AdvisorTests",
    "CombinerTests",
    "ControllerTests",
    "DriverTests",
    "PlantTests",
    "SinkTests",
]
