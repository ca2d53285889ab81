"""Each published bound, at every prefix, against totals that the test adds up for itself."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import steadyhand
from steadyhand.plugins.combiners.chasing.adaptive import AdaptiveSwitch
from steadyhand.plugins.combiners.chasing.dart import Dart
from steadyhand.plugins.combiners.chasing.interp import Interp
from steadyhand.plugins.combiners.chasing.switch import Switch
from steadyhand.plugins.combiners.chasing.weights import MultiplicativeWeights, moves
from steadyhand.plugins.combiners.prop import Blend
from steadyhand.plugins.controllers.steiner import FunctionalSteiner, Steiner, steiner_point
from steadyhand.plugins.plants.chasing import Chasing
from steadyhand.runtime.contracts import Advice, Policy, Setup
from steadyhand.runtime.policies import Trusted
from steadyhand.runtime.spaces import ActionSpace, Field
from tests.loops import site, template_path

TICKS, SIDE = 20, 10.0
DIAMETER = 2 * SIDE * math.sqrt(2)
seeds, epsilons = st.integers(0, 2**32), st.sampled_from([0.1, 0.5, 2.0])


class Cones(Chasing, Policy):
    """Cones, capped if not convex, with sources that are near their tips, far off, or still."""

    def __init__(self, seed, advisors=1, convex=True, size=2, norm=2):
        field, rng = Field("point", "", "", tuple("xy"[:size])), np.random.default_rng(seed)
        super().__init__(
            None, [field], [], ActionSpace(field, -np.full(size, SIDE), np.full(size, SIDE))
        )
        self.convex, self.norm, self.euclidean = convex, norm, norm == 2
        self.tips = 10 ** rng.uniform(-3, 0) * rng.normal(size=(TICKS, size)).cumsum(axis=0).clip(
            -9, 9
        )
        self.slopes = 10 ** rng.uniform(-2, 1.5, TICKS) * (rng.random(TICKS) < 0.8)
        errors = rng.normal(size=(1 + advisors, TICKS, size))
        errors *= 10 ** rng.uniform(-3, 1, (1 + advisors, 4, 1)).repeat(TICKS // 4, axis=1)
        errors = errors[:, np.arange(TICKS) // (hold := rng.integers(1, 6)) * hold]
        self.paths = (self.tips + errors).clip(-SIDE, SIDE)

    def height(self, tick, points):
        away = np.linalg.norm(points - self.tips[tick], axis=-1)
        return self.slopes[tick] * (away if self.convex else np.minimum(away, 0.5 + 0.1 * away))

    def hitting(self, observation, points):
        return self.height(observation.tick, points)

    def distance(self, points, other):
        return np.linalg.norm(points - other, self.norm, axis=-1)

    def propose(self, observation):
        return self.paths[0, observation.tick]

    def total(self, path):
        moved = np.linalg.norm(np.diff(path, axis=0, prepend=0), self.norm, axis=1)
        return np.cumsum(moved + self.height(np.arange(TICKS), np.array(path)))

    def trusted(self):
        return self

    def play(self, kind, note=lambda combiner: None, seed=0, **chosen):
        """Return the running totals of the combiner, the controller and the first advisor."""
        names = tuple(map(str, range(1, len(self.paths))))
        combiner = kind(Setup(self, self.trusted, names, seed), kind.Settings(**chosen))
        self.played = [np.zeros(2)]
        for tick in range(TICKS):
            combiner.settle(seen := self.imagine(self.played[-1], tick), None)
            advice = [Advice(name, self.paths[int(name), tick]) for name in names]
            self.played.append(combiner.combine(seen, self.propose(seen), advice).action)
            note(combiner)
        return self.total(self.played[1:]), self.total(self.paths[0]), self.total(self.paths[1])

    def expected(self, chances, couplings):
        """The exact mean total of a random choice among the sources."""
        costs, last, before = [], np.zeros_like(self.paths[:, 0]), chances[0]
        for tick, (now, coupling) in enumerate(zip(chances[1:], couplings, strict=True)):
            joint, points = before[:, None] * coupling, self.paths[:, tick]
            assert joint.sum(axis=0) == pytest.approx(now)
            moved = (joint * self.distance(last[:, None], points)).sum()
            costs.append(moved + now @ self.height(tick, points))
            last, before = points, now
        return np.cumsum(costs)


class Nested(Cones):
    """Polygons that shrink, with advice anywhere in them, and no cost but that of moving."""

    nested = True

    def __init__(self, seed):
        super().__init__(seed)
        rng = np.random.default_rng(seed)
        angles = np.sort(rng.uniform(0, 2 * np.pi, 6))
        self.polygons = [SIDE * np.column_stack([np.cos(angles), np.sin(angles)])]
        for cuts in rng.uniform(0.01, 0.99, (TICKS - 1, 6, 1)) ** rng.choice([1, 8]):
            last = self.polygons[-1]
            self.polygons.append((1 - cuts) * last + cuts * np.roll(last, 1, axis=0))
        shares = rng.dirichlet(np.full(6, 10 ** rng.uniform(-2, 1)), TICKS)
        self.paths[0] = [steiner_point(polygon) for polygon in self.polygons]
        self.paths[1], self.slopes[:] = np.einsum("tk,tkd->td", shares, self.polygons), 0

    def corners(self, observation):
        return self.polygons[observation.tick]

    def trusted(self):
        return Trusted(self, Steiner(self), np.random.default_rng(0))


def within(cost, bound):
    return (cost <= bound * (1 + 1e-7) + 1e-12).all()


@given(seeds, st.sampled_from([(2.0, 1.0, 9, 9), (3.0, 0.1, 3.925, 70.75)]), st.booleans())
def test_switch(seed, case, convex):
    growth, bias, near, far = case
    cost, trusted, advised = Cones(seed, 1, convex).play(Switch, growth=growth, bias=bias, unit=0.1)
    assert within(cost, near * advised)
    assert within(cost, far * np.maximum(trusted, 0.1))


@given(seeds, st.sampled_from([0.5, 2.0, 10.0]))
def test_the_single_switch_for_nested_sets(seed, epsilon):
    cost, _, advised = Nested(seed).play(Switch, nested=epsilon)
    assert within(cost, (1 + epsilon) * advised)
    assert within(cost, (1 + 1 / epsilon) * DIAMETER / 2 * (2 + 2))


def test_the_single_switch_needs_nested_sets_and_steiner_points():
    with pytest.raises(steadyhand.InputError, match="are not nested"):
        site("provisioning", {"combiner": {"use": "switch", "nested": 1}}, "steiner")
    plant = Nested(0)
    with pytest.raises(steadyhand.InputError, match="needs the controller"):
        Switch(Setup(plant, lambda: plant, ()), Switch.Settings(nested=1))


@given(seeds, st.booleans())
def test_multiplicative_weights(seed, convex):
    plant, chances = Cones(seed, 2, convex), [np.full(3, 1 / 3)]
    plant.play(MultiplicativeWeights, lambda combiner: chances.append(combiner.chances), rate=0.3)
    mean = plant.expected(chances, list(map(moves, chances, chances[1:])))
    for path in plant.paths:
        assert within(mean, 1.3 * plant.total(path) + (1 + 1 / 0.3) * DIAMETER * math.log(3))


def test_multiplicative_weights_draws_by_its_law():
    plant, chances = Cones(5, 2), [np.full(3, 1 / 3)]
    plant.play(MultiplicativeWeights, lambda combiner: chances.append(combiner.chances), rate=3.0)
    drawn = [plant.play(MultiplicativeWeights, seed=n, rate=3.0)[0][-1] for n in range(100)]
    mean = plant.expected(chances, list(map(moves, chances, chances[1:])))[-1]
    assert np.mean(drawn) == pytest.approx(mean, abs=4 * np.std(drawn) / 10)


@given(seeds, st.floats(0, 1))
def test_blend(seed, weight):
    cost, trusted, advised = Cones(seed).play(Blend, weight=weight)
    assert within(cost, weight * advised + (1 - weight) * trusted)


@settings(max_examples=100)
@given(seeds, epsilons)
def test_interp_and_its_bounded_form(seed, epsilon):
    quarter, near = epsilon / 4, math.sqrt(2) + epsilon
    cost, trusted, advised = Cones(seed).play(Interp, epsilon=epsilon)
    assert within(cost, near * advised)
    assert within(cost, (1 + 1 / quarter + (near + 1 + 1 / quarter) / quarter) * trusted)
    cost = Cones(seed).play(Interp, epsilon=epsilon, bounded=True)[0]
    assert within(cost, (1 + epsilon) * advised)
    assert within(cost, (1 + epsilon) * trusted / quarter + DIAMETER * (1 + 1 / quarter))


@given(seeds, epsilons, st.sampled_from([1, np.inf]))
def test_interp_in_other_norms(seed, epsilon, norm):
    quarter, near, plant = epsilon / 4, 3 + epsilon, Cones(seed, norm=norm)
    cost, trusted, advised = plant.play(Interp, epsilon=epsilon)
    assert within(cost, near * advised)
    assert within(cost, (1 + 2 / quarter + (near + 1 + 2 / quarter) / quarter) * trusted)
    cost = plant.play(Interp, epsilon=epsilon, bounded=True)[0]
    diameter = np.linalg.norm([2 * SIDE] * 2, norm)
    assert within(cost, (1 + epsilon) * advised)
    assert within(cost, (1 + epsilon) * trusted / quarter + diameter * (1 + 1 / quarter))


@pytest.mark.parametrize(("times", "followed"), [(39, True), (41, False)])
def test_interp_follows_advice_that_costs_up_to_forty_times_as_much(times, followed):
    plant = Cones(0)
    plant.tips[:], plant.paths[0], plant.paths[1] = 0, 0.1, 0.1 * times
    cost, _, advised = plant.play(Interp, epsilon=0.1)
    assert (cost[-1] == advised[-1]) == followed


def test_dart_draws_by_its_law():
    plant, chances = Cones(0, convex=False), [np.array([1.0, 0.0])]
    plant.tips[:], plant.slopes[:] = 0, 1
    plant.paths[0], plant.paths[1] = 0, 3
    plant.paths[0, 0] = 0.3
    plant.play(Dart, lambda dart: chances.append(np.array([1 - dart.trust, dart.trust])))
    assert sum(0 < chance[1] < 1 for chance in chances) > 3
    drawn = [plant.play(Dart, seed=n)[0][-1] for n in range(100)]
    mean = plant.expected(chances, list(map(moves, chances, chances[1:])))[-1]
    assert np.mean(drawn) == pytest.approx(mean, abs=4 * np.std(drawn) / 10)


@settings(max_examples=100)
@given(seeds, epsilons, st.booleans())
def test_dart(seed, epsilon, convex):
    plant, chances = Cones(seed, 1, convex), [np.array([1.0, 0.0])]
    cost, trusted, advised = plant.play(
        Dart, lambda dart: chances.append(np.array([1 - dart.trust, dart.trust])), epsilon=epsilon
    )
    if not convex:
        cost = plant.expected(chances, list(map(moves, chances, chances[1:])))
    assert within(cost, (1 + epsilon) * advised)
    assert within(
        cost, (5 + 8 / epsilon + (1 + 8 / epsilon) * math.expm1(1 + 4 / epsilon)) * trusted
    )
    assert within(cost, (4 + 4 / epsilon) * trusted + (2 + 4 / epsilon) * DIAMETER)


@settings(max_examples=100)
@given(seeds, st.booleans(), st.booleans())
def test_adaptive_switch(seed, convex, minimiser):
    plant = Cones(seed, 1, convex)
    if minimiser:
        plant.paths[0] = plant.tips
    filtered = []
    cost, _, advised = plant.play(AdaptiveSwitch, lambda it: filtered.append(it.save()["filtered"]))
    assert within(plant.total(filtered), advised)
    assert within(cost, 1.5 * advised)


@pytest.mark.parametrize("kind", [Switch, MultiplicativeWeights, Interp, Dart, AdaptiveSwitch])
def test_each_leaves_advice_that_is_far_worse(kind):
    plant = Cones(0)
    plant.slopes[:], plant.paths[0], plant.paths[1] = 5, plant.tips, SIDE
    plant.play(kind)
    assert plant.played[-1] == pytest.approx(plant.tips[-1])


@given(seeds)
def test_the_steiner_point_of_nested_polygons_moves_at_most_twice_the_radius(seed):
    polygons = np.divide(Nested(seed).polygons, SIDE)
    points = np.array([steiner_point(polygon) for polygon in polygons])
    assert np.linalg.norm(np.diff(points, axis=0), axis=1).sum() <= 2
    turns = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    furthest = (polygons[0] @ [np.cos(turns), np.sin(turns)]).argmax(axis=0)
    assert points[0] == pytest.approx(polygons[0][furthest].mean(axis=0), abs=2e-3)


def test_the_steiner_point_has_no_bound_on_sets_that_are_not_nested():
    points = [steiner_point(np.array([[0], [side]]))[0] for side in (1, -1) * 10]
    assert np.abs(np.diff(points)).tolist() == [1] * 19  # while staying at 0 costs nothing


@given(seeds)
def test_the_functional_steiner_point_is_within_twice_the_optimum(seed):
    plant, grid = Cones(seed, size=1), np.linspace([-SIDE], [SIDE], 101)
    plant.tips = np.random.default_rng(seed).uniform(-SIDE, SIDE, (TICKS, 1))
    controller = FunctionalSteiner(plant, FunctionalSteiner.Settings(points=101))
    best, optima = np.abs(grid[:, 0]), []
    for tick in range(TICKS):
        best = (best + np.abs(grid - grid.T)).min(axis=1) + plant.height(tick, grid)
        optima.append(best.min())
    path = [controller.propose(plant.imagine(0.0, tick)) for tick in range(TICKS)]
    service = np.cumsum(plant.height(np.arange(TICKS), np.array(path)))
    assert within(service, np.array(optima))
    assert within(plant.total(path) - service, np.array(optima))


@pytest.mark.parametrize("controller", ["steiner", "functional-steiner"])
def test_steiner_points_serve_all_demand(controller):
    loaded = site("provisioning", {"plant.serve_all": True}, controller)
    summary = loaded.simulate("3d")
    assert summary["plant"]["shortfall"] == 0
    assert summary["cost"] <= 2 * loaded.hindsight("3d")


@pytest.mark.parametrize(
    "combiner", ["switch", "multiplicative-weights", "interp", "dart", "adaptive-switch"]
)
def test_plants_with_a_state_are_refused(combiner):
    storage = {"plant.storage": {"capacity_mwh": 1, "power_mw": 0.5}}
    for name, overrides in (("linear", {}), ("provisioning", storage)):
        with pytest.raises(steadyhand.InputError, match="means nothing here"):
            site(name, overrides | {"combiner": {"use": combiner}})


def test_several_advisors_go_through_weights_and_then_the_budget():
    chain = {"combiner.use": ["multiplicative-weights", "budget"]}
    loaded = steadyhand.load(
        template_path("provisioning"), chain, advisors=["turncoat", "lookahead"]
    )
    summary = loaded.simulate("7d")
    assert summary["cost"] < summary["budget"]["trusted_cost"]
    assert summary["budget"]["worst_excess"] <= summary["budget"]["stake"]


def test_only_the_last_combiners_promise_is_printed():
    chain = {"combiner.use": ["dart", "budget"]}
    said = " ".join(steadyhand.load(template_path("provisioning"), chain).check())
    assert "What dart picks is only advice to budget" in said
    assert "times the advisor's" not in said
    assert "plus a stake" in said


def test_nothing_may_overrule_the_budget():
    with pytest.raises(steadyhand.InputError, match="Put it last"):
        steadyhand.load(template_path("provisioning"), {"combiner.use": ["budget", "blend"]})
