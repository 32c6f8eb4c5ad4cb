# Three agents of the multi-particle environments cover three landmarks. Needs mpe2.
task: learn
env: pettingzoo:mpe2.simple_spread_v4
model: [linear: 128, tanh, linear: 128, tanh]
learn:
  algorithm: ppo
  total_envs: 32
  rollout: 50
  minibatches: 8
  epochs: 8
  gamma: 0.9
  lambda: 0.8
  learning_rate: 1e-3
  entropy_weight: 0.01
  decay_steps: 3M
eval: {every: 200k, episodes: 50}
stop: {steps: 3M}
