"""Train PPO with stable-baselines3, and export an advisor: python ppo.py SITE OUT.onnx STEPS"""

import sys

import numpy as np
import torch
from gymnasium.wrappers import RescaleAction
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import steadyhand
from steadyhand.simulators.gym import SiteEnv

site, output, steps = sys.argv[1], sys.argv[2], int(sys.argv[3])
torch.set_num_threads(1)
env = SiteEnv(site)
scaled = VecNormalize(DummyVecEnv([lambda: RescaleAction(env, np.float32(-1), np.float32(1))]))
model = PPO("MlpPolicy", scaled, seed=1000, device="cpu").learn(steps)


class Advisor(torch.nn.Module):
    """The network alone leaves out what the wrappers did, so that is put back here."""

    def __init__(self):
        super().__init__()
        self.policy = model.policy
        self.mean = torch.tensor(scaled.obs_rms.mean).float()
        self.deviation = torch.tensor(scaled.obs_rms.var + scaled.epsilon).sqrt().float()
        self.low, self.high = map(torch.tensor, (env.action_space.low, env.action_space.high))

    def forward(self, observation):
        seen = ((observation - self.mean) / self.deviation).clamp(-scaled.clip_obs, scaled.clip_obs)
        action = self.policy.action_net(self.policy.mlp_extractor.forward_actor(seen))
        return self.low + (action.clamp(-1, 1) + 1) / 2 * (self.high - self.low)


example = (torch.zeros(1, *env.observation_space.shape),)
names = {"input_names": ["observation"], "output_names": ["action"]}
torch.onnx.export(Advisor().eval(), example, output, external_data=False, verbose=False, **names)

# The exported policy must act in the loop as the trained one does in the environment.
with steadyhand.load(site, advisors=[output], combiner="limits-only", seed=0).open() as session:
    records = [session.step() for _ in range(50)]
observation, _ = env.reset(seed=0)
for record in records:
    action, _ = model.predict(scaled.normalize_obs(observation), deterministic=True)
    observation, _, _, _, info = env.step(scaled.envs[0].action(action))
    np.testing.assert_allclose(record.applied, info["applied"], atol=1e-3)
print(f"Wrote {output}. Next: steadyhand compare {site} --advisor {output}")
