# Land on the moon with SAC and continuous actions. It needs `pip install box2d pygame-ce`.
task: learn
env: gym:LunarLanderContinuous-v3
model: [linear: 128, relu, linear: 128, relu]
learn:
  algorithm: sac
  bins: 1
  policy_delay: 1
  schedule: constant
  learning_rate: 1e-3
  tau: 0.01
  replay: {batch: 128, start: 10_000, n_step: 3, updates_per_step: 0.5}
eval: {every: 25_000}
stop: {mean_return: 270, steps: 500_000}
