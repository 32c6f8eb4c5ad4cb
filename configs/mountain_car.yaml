# Drive up a hill that the engine is too weak for, with DQN.
task: learn
env: gym:MountainCar-v0
model: [linear: 128, layer_norm, relu, linear: 128, layer_norm, relu]
learn:
  algorithm: dqn
  total_envs: 2
  learning_rate: 2e-3
  decay_steps: 120_000
  target_every: 600
  epsilon: {end: 0.03, steps: 5000}
  replay: {size: 30_000, priority: 0.6, n_step: 3}
eval: {every: 2500, cpu_share: 0.5}
stop: {mean_return: -100, steps: 120_000}
