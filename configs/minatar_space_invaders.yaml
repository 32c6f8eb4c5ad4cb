# MinAtar's Space Invaders, as in the published results: 6 actions, sticky with a chance of 0.1.
task: learn
env: gym:MinAtar/SpaceInvaders-v0
model:
  - conv: {channels: 16, kernel: 3}
  - layer_norm
  - relu
  - flatten
  - linear: 128
  - layer_norm
  - relu
learn:
  algorithm: q_lambda
  envs: 32
  rollout: 16
  minibatches: 4
  lambda: 0.65
  learning_rate: 5e-4
  decay_steps: 5_000_000
  epsilon: {end: 0.1, steps: 500_000}
eval: {every: 500_000}
stop: {steps: 5_000_000}
