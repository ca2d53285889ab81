"""Any site as a Gymnasium environment. A step is one tick of the loop that will be deployed."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.advisors.onnx import clock as clock_at
from steadyhand.plugins.studies.periods import Period
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.extras import require
from steadyhand.runtime.settings import seconds_in
from steadyhand.runtime.site import Site, load

require("train", "gymnasium")

import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402

__all__ = ["SiteEnv"]

_LARGEST = float(np.finfo(np.float32).max)


class SiteEnv(gymnasium.Env[Any, NDArray[np.float32]]):
    """The agent is the site's only advisor. Its reward is minus the simulator's true cost.

    Observations and actions are the plant's own vectors in its own units, as float32, which is
    what an ONNX advisor gets and gives. `reset(seed=n)` meets the disturbances of `sim --seed n`.

    Args:
        site: A site, or its file.
        combiner: Whether the site's combiner is in the loop. Hard limits always are.
        duration: The length of an episode. Default: the simulator's.
        periods: Each as `START/DURATION,KEY=VALUE`. Every episode draws one.
        clock: Whether to observe a dict, of the `observation` and the local `clock`.
    """

    def __init__(
        self,
        site: Site | str | os.PathLike[str],
        *,
        combiner: bool = False,
        duration: str | None = None,
        periods: Sequence[str] = (),
        clock: bool = False,
    ) -> None:
        site = site if isinstance(site, Site) else load(site)
        spans = [Period.parse(text, seconds_in(duration)) for text in periods or [""]]
        self._scenes = [
            (with_learner(site, span.overrides, combiner=combiner), span.duration_s)
            for span in spans
        ]
        self.plant = plant = site.plant
        self._clock = clock
        self._episode: Episode | None = None
        low, high = (side.astype(np.float32) for side in (plant.action.low, plant.action.high))
        self.action_space = spaces.Box(low, high)
        self.observation_space = spaces.Box(-_LARGEST, _LARGEST, (plant.observation.size,))
        if clock:
            week = spaces.Box(0, np.array([24, 6], np.float32))
            self.observation_space = spaces.Dict(observation=self.observation_space, clock=week)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        site, duration_s = self._scenes[self.np_random.integers(len(self._scenes))]
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self._episode = Episode(site, seed, duration_s)
        return self._observe(self._episode), {}

    def step(self, action: NDArray[np.float32]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if (episode := self._episode) is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if np.shape(action) != self.action_space.shape:
            needed = self.action_space.shape
            raise ValueError(f"the action has shape {np.shape(action)} where {needed} is needed")
        record, cost = episode.step(action)
        info = {
            "applied": record.applied.copy(),
            "trusted": record.trusted.copy(),
            "reason": record.reason or "",
            "limit_violations": episode.outcome.limit_violations,
        }
        return self._observe(episode), -cost, False, episode.ticks_left <= 0, info

    def close(self) -> None:
        if self._episode:
            self._episode.close()
            self._episode = None

    def _observe(self, episode: Episode) -> Any:
        now = episode.observation
        vector = now.vector.clip(-_LARGEST, _LARGEST).astype(np.float32)
        if not self._clock:
            return vector
        hands = clock_at(now.time, self.plant.context.timezone)
        return {"observation": vector, "clock": hands.astype(np.float32)}


gymnasium.register("Site-v0", f"{__name__}:SiteEnv")
