# Land on the moon in few steps, with DQN. It needs `pip install box2d pygame-ce`.
task: learn
env: gym:LunarLander-v3
model: [linear: 256, relu, linear: 256, relu]
learn:
  algorithm: dqn
  total_envs: 1
  learning_rate: 6e-4
  decay_steps: 100_000
  target_every: 250
  epsilon: {end: 0.1, steps: 12_000}
  replay: {size: 50_000, n_step: 3}
# DQN's policy swings, so it is scored often.
eval: {every: 2500, episodes: 10, cpu_share: 1}
stop: {mean_return: 170, steps: 100_000}
