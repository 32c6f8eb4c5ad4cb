"""Any of gymnax's environments, which JAX steps on a GPU if there is one."""

from typing import Any

import gymnax
from gymnax.wrappers.gym import GymnaxToVectorGymWrapper


def make(num_envs: int, name: str) -> Any:
    env, params = gymnax.make(name)
    return GymnaxToVectorGymWrapper(env, num_envs, params)
