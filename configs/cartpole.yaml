# Learn to balance a pole.
task: learn
env: cartpole
model:
  - linear: 64
  - layer_norm
  - relu
  - linear: 64
  - layer_norm
  - relu
learn:
  algorithm: q_lambda
  envs: 16
  rollout: 16
  lambda: 0.95
  reward_scale: 0.1
  normalize: {observations: false}
  learning_rate: 1e-3
  epsilon: {end: 0.1, steps: 100_000}
eval: {every: 10_000}
stop: {mean_return: 475, steps: 5_000_000}
