format: 1
task: learn
env: cartpole
model: {file: "module-3467948f.safetensors", append_head: true}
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
  pin: true
learn:
  algorithm: ppo
  update: sync
  optimizer: adam
  learning_rate: 0.01
  adam_beta1: 0.9
  adam_beta2: 0.999
  rmsprop_alpha: 0.99
  optimizer_eps: 1.0e-05
  warmup_steps: 0
  decay_steps: none
  total_envs: 4
  rollout: 32
  minibatches: 2
  epochs: 10
  overlap: false
  precision: float32
  env_device: cpu
  gamma: 0.99
  lambda: 0.95
  reward_scale: 1
  reward_clip: none
  normalize:
    observations: false
    rewards: true
    advantages: true
  masks: false
  init: orthogonal
  max_grad_norm: 0.5
  target_every: none
  value_weight: 0.5
  entropy_weight: 0.003
  value_network: shared
  log_std: 0
  clip: 0.2
  clip_decays: false
  value_clip: none
  target_kl: none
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
