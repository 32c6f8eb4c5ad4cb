# Land on the moon in few steps, with DQN. It needs `pip install box2d pygame-ce`.
task: learn
env: gym:LunarLander-v3
model: [linear: 128, relu, linear: 128, relu]
learn:
  algorithm: dqn
  learning_rate: 1e-3
  decay_steps: 100_000
  target_every: 250
  epsilon: {end: 0.05, steps: 12_000}
eval: {every: 10_000, episodes: 10, cpu_share: 0.5}
stop: {mean_return: 200, steps: 100_000}
