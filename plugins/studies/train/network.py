"""A small network of rectifiers: fitted by scikit-learn, run in numpy, and exported to ONNX."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.neural_network import MLPRegressor

from steadyhand.plugins.studies.train.graph import Graph
from steadyhand.plugins.studies.transitions import Floats

_HIDDEN = (64, 64)
_BATCH = 256
_LEARNING_RATE = 2e-3
_MOST_DRAWN = 25_000_000  # inputs at once, which are 100 MB


@dataclass(frozen=True, slots=True)
class Network:
    """Weights and biases, layer by layer, in the units of its inputs and outputs."""

    layers: tuple[tuple[Floats, Floats], ...]

    def __call__(self, inputs: Floats) -> Floats:
        weights, bias = self.layers[-1]
        return self.hidden(inputs) @ weights + bias

    def hidden(self, inputs: Floats) -> Floats:
        """Return what the last layer sees."""
        for weights, bias in self.layers[:-1]:
            inputs = np.maximum(inputs @ weights + bias, 0)
        return inputs

    def with_last(self, weights: Floats, bias: Floats) -> Self:
        return type(self)((*self.layers[:-1], (weights, bias)))

    def export(self, graph: Graph, value: str) -> str:
        for depth, (weights, bias) in enumerate(self.layers):
            value = graph("Relu", value) if depth else value
            value = graph("Add", graph("MatMul", value, weights), bias)
        return value


class Fit:
    """Least squares on fixed inputs. Each call carries on from the last, so targets may move."""

    def __init__(self, inputs: Floats, targets: Floats, rng: np.random.Generator) -> None:
        spread = inputs.std(axis=0, dtype=np.float64)
        # An input that never varied says nothing, and must not count when it does vary.
        varies = spread > 1e-5 * np.abs(inputs).max(axis=0)
        self._gain = np.divide(1, spread, where=varies, out=0 * spread).astype(np.float32)
        self._centre = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._inputs = (inputs - self._centre) * self._gain
        self._mean, self._scale = targets.mean(axis=0), targets.std(axis=0).clip(1e-9)
        self._rng = rng
        seed = int(rng.integers(2**31))
        self._model = MLPRegressor(
            hidden_layer_sizes=_HIDDEN,
            batch_size=_BATCH,
            learning_rate_init=_LEARNING_RATE,
            random_state=seed,
        )

    def towards(self, targets: Floats, batches: int) -> Network:
        """Take this many steps of Adam, on rows drawn at random."""
        at_once = _BATCH * max(1, _MOST_DRAWN // (_BATCH * self._inputs.shape[1]))
        every = self._rng.integers(len(targets), size=batches * _BATCH)
        for drawn in np.split(every, range(at_once, every.size, at_once)):
            scaled = ((targets[drawn] - self._mean) / self._scale).astype(np.float32)
            self._model.partial_fit(
                self._inputs[drawn], scaled[:, 0] if scaled.shape[1] == 1 else scaled
            )
        (first, bias), *middle, (last, offset) = zip(
            self._model.coefs_, self._model.intercepts_, strict=True
        )
        first = first * self._gain[:, None]
        return Network(
            (
                (first, bias - self._centre @ first),
                *((weights.copy(), each.copy()) for weights, each in middle),
                (last * self._scale, offset * self._scale + self._mean),
            )
        )


def regress(inputs: Floats, targets: Floats, rng: np.random.Generator, passes: int) -> Network:
    """Fit in pieces, so that memory stays flat. A pass is 100 batches, whatever the data's size."""
    fit = Fit(inputs, targets, rng)
    for _ in range(passes - 1):
        fit.towards(targets, 100)
    return fit.towards(targets, 100)
