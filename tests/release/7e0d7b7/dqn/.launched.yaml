format: 1
task: learn
env: cartpole
model:
  - linear: 8
  - tanh
encoders: {}
weights: none
device: cpu
engine: fused
precision: float32
seed: 42
actors:
  layout: processes
  count: 2
  groups: 1
  pin: false
learn:
  algorithm: dqn
  optimizer: adam
  learning_rate: 0.0005
  adam_beta1: 0.9
  adam_beta2: 0.999
  rmsprop_alpha: 0.99
  optimizer_eps: 1.0e-08
  warmup_steps: 0
  decay_steps: none
  total_envs: 8
  precision: float32
  env_device: cpu
  gamma: 0.99
  reward_scale: 1
  reward_clip: none
  normalize:
    observations: false
  masks: false
  init: uniform
  max_grad_norm: 10
  target_every: 500
  epsilon:
    start: 1
    end: 0.05
    steps: 20000
  replay:
    size: 2000
    batch: 16
    start: 200
    updates_per_step: 0.5
    n_step: 3
    priority: 0
    importance: 0.4
    stack: 1
    save: true
  tau: 1
  double: true
  duelling: true
eval:
  every: 512
  episodes: 2
  final_episodes: 20
  max_steps: 30000
  cpu_share: 0.1
stop:
  steps: 1024
  seconds: none
  mean_return: none
checkpoint:
  seconds: 60
  keep: 1
tensorboard: false
restarts:
  limit: 10
  seconds: 600
trace:
  enabled: false
  after: 0
  seconds: 0.2
deadlines:
  startup: 300
  progress: 120
  shutdown: 10
report_seconds: 2
