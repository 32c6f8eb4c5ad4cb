# Swing a pendulum up in few steps, with SAC as it was published in 2018.
task: learn
env: gym:Pendulum-v1
model: [linear: 64, relu, linear: 64, relu]
learn:
  algorithm: sac
  bins: 1
  policy_delay: 1
  tau: 0.005
  learning_rate: 1e-3
  schedule: constant
  replay: {batch: 100, start: 100}
eval: {every: none}
stop: {steps: 20_000}
