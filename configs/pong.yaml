# Atari's Pong, without sticky actions. It needs a GPU to learn in minutes.
task: learn
env: gym:ALE/Pong-v5
gym:
  kwargs: {repeat_action_probability: 0}
model:
  - conv: {channels: 32, kernel: 8, stride: 4}
  - layer_norm
  - relu
  - conv: {channels: 64, kernel: 4, stride: 2}
  - layer_norm
  - relu
  - conv: {channels: 64, kernel: 3}
  - layer_norm
  - relu
  - flatten
  - linear: 512
  - layer_norm
  - relu
device: auto
learn:
  envs: 8
  rollout: 32
  minibatches: 2
  epochs: 2
  lambda: 0.65
  learning_rate: 2.5e-4
  reward_clip: 1
  epsilon: {end: 0.001, steps: 1_000_000}
eval: {every: 1_000_000, episodes: 8, final_episodes: 16}
stop: {mean_return: 18, steps: 10_000_000}
