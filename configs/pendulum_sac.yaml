# Swing a pendulum up in few steps, with SAC.
task: learn
env: gym:Pendulum-v1
model: [linear: 64, relu, linear: 64, relu]
learn:
  algorithm: sac
  learning_rate: 1e-3
  replay: {batch: 100, start: 100}
eval: {every: none}
stop: {steps: 20_000}
