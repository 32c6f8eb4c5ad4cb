# CartPole with whole iterations of PPO on the device. It needs a GPU to be fast.
task: learn
env: cartpole
model: [linear: 128, relu, linear: 128, relu]
device: auto
learn:
  algorithm: ppo
  precision: bfloat16
  total_envs: 4096
  rollout: 64
  minibatches: 8
  epochs: 1
  learning_rate: 2e-3
  optimizer_eps: 1e-8
  reward_scale: 0.05
  entropy_weight: 0.001
  value_network: shared
  normalize: {observations: false}
eval: {every: 5M}
stop: {mean_return: 475, steps: 200M}
