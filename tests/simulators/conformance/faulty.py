"""Plugins with one planted fault each."""

import socket
import time

import numpy as np

from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.contracts import Decision, Driver, Limited


class Sound:
    def __init__(self, plant):
        self.ticks = 0

    def propose(self, observation):
        return np.zeros(1)


class TooWide(Sound):
    def propose(self, observation):
        return np.zeros(2)


class Unseeded(Sound):
    def propose(self, observation):
        return np.random.default_rng().random(1)


class Forgetful(Sound):
    def propose(self, observation):
        self.ticks += 1
        return np.array([self.ticks])


class Slow(Sound):
    def propose(self, observation):
        time.sleep(0.002)
        return np.zeros(1)


class AssumesAdvice:
    def __init__(self, setup):
        self.ticks = 0

    def combine(self, observation, trusted, advice):
        return Decision(advice[0].action if advice else trusted, True)


class Overflows(AssumesAdvice):
    def combine(self, observation, trusted, advice):
        huge = advice and abs(advice[0].action[0]) > 1e6
        return Decision(trusted * (np.nan if huge else 1), bool(advice))


class KeepsNothing(AssumesAdvice):
    def combine(self, observation, trusted, advice):
        self.ticks += 1
        return Decision(trusted + self.ticks * bool(advice), bool(advice))


class PassesNan(Linear):
    def project(self, observation, action):
        return Limited(np.clip(action, self.action.low, self.action.high))


class Unlimited(Linear):
    def project(self, observation, action):
        return Limited(np.nan_to_num(action))


class NoReserve(Linear):
    def account(self, make_controller, terms):
        account = super().account(make_controller, terms)
        account.reserve = lambda gap: 0.0
        return account


class SharesItsArray(Driver):
    def __init__(self, plant, devices):
        self.readings = np.zeros(plant.readings.size)

    def start(self):
        return

    def read(self, tick):
        return self.readings

    def write(self, action):
        return

    def close(self, safe):
        return


class Blocks(SharesItsArray):
    def write(self, action):
        time.sleep(0.01)


class OpensEarly(SharesItsArray):
    def __init__(self, plant, devices):
        self.socket = socket.socket()

    def __del__(self):
        self.socket.close()


class RaisingSink:
    def __init__(self, link):
        self.link = link

    def tick(self, frame):
        raise RuntimeError("planted")
