"""One GPC step, proposing and learning, beside the same step as one jitted JAX call. It has ten
states, three inputs, and ten ticks of memory and of horizon, in double precision. Each side takes
numpy states and hands back a numpy action, and the actions must agree. Median of 15 rounds.
From one process to the next, JAX takes either about 18 µs or about 60. Steadyhand's time is that of
calling numpy some 25 times, and not of the arithmetic.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.figures import Figure
from steadyhand.plugins.controllers.gpc import Gpc
from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.contracts import Transition

jax.config.update("jax_enable_x64", True)
STATES, INPUTS, MEMORY, TICKS, ROUNDS = 10, 3, 10, 1000, 15


def ours(plant, seen, applied):
    gpc = Gpc(plant, Gpc.Settings(memory=MEMORY, horizon=MEMORY))
    steps = [Transition(*step) for step in zip(seen, applied, seen[1:], strict=False)]
    began = time.perf_counter()
    for step in steps:
        gpc.observe(step)
        action = gpc.propose(step.after)
    return time.perf_counter() - began, action


def jitted(model):
    """Return the whole step as one compiled call, which is JAX's best case."""
    a, b, gain, closed = model.a, model.b, model.gain, model.closed_loop
    responses = np.array([np.linalg.matrix_power(closed, j) @ b for j in range(MEMORY)])

    def loss(policy, nature, features):
        inputs = features @ policy.T
        state = nature + jnp.einsum("jnm,jm->n", responses, inputs[1:])
        action = inputs[0] - gain @ state
        return state @ model.q @ state + action @ model.r @ action

    @jax.jit
    def step(memory, before, applied, state):
        policy, nature, features, squares = memory
        push = state - a @ before - b @ applied
        nature = closed @ nature + push
        features = jnp.vstack([jnp.append(push, features[0, :-STATES]), features[:-1]])
        gradient = jax.grad(loss)(policy, nature, features)
        squares += (gradient**2).sum()
        policy -= 0.1 * gradient / jnp.sqrt(1e-12 + squares)
        policy *= jnp.minimum(1, 5 / jnp.linalg.norm(policy))
        return (policy, nature, features, squares), policy @ features[0] - gain @ state

    return step


def theirs(step, states, applied):
    shapes = (INPUTS, MEMORY * STATES), STATES, (MEMORY + 1, MEMORY * STATES), ()
    memory = tuple(jnp.zeros(shape) for shape in shapes)
    steps = list(zip(states, applied, states[1:], strict=False))
    began = time.perf_counter()
    for seen in steps:
        memory, action = step(memory, *seen)
        action = np.asarray(action)
    return time.perf_counter() - began, action


def measure(quick):
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 0.25, (STATES, STATES)), rng.normal(size=(STATES, INPUTS))
    limits = {"input_low": [-1e9] * INPUTS, "input_high": [1e9] * INPUTS}
    plant = Linear(None, Linear.Settings(a=a.tolist(), b=b.tolist(), **limits))
    states, applied = rng.normal(size=(TICKS + 1, STATES)), rng.normal(size=(TICKS, INPUTS))
    seen = [plant.imagine(state, tick) for tick, state in enumerate(states)]
    step, times = jitted(plant.model), []
    for _ in range(3 if quick else ROUNDS):
        (mine, action), (peer, check) = ours(plant, seen, applied), theirs(step, states, applied)
        np.testing.assert_allclose(action, check, rtol=1e-6)
        times.append((mine, peer))
    mine, peer = 1e6 * np.median(times, axis=0) / TICKS
    yield Figure("GPC step", mine, "µs", ("JAX", peer), peer / mine, at_least=2)
