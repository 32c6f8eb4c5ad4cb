task: learn
env: cartpole
model:
  - linear: 8
  - tanh
actors:
  count: 2
learn:
  learning_rate: 0.00463
eval:
  every: 512
  episodes: 2
  final_episodes: 20
stop:
  steps: 1024
checkpoint:
  keep: 1
tensorboard: false
