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
  algorithm: ppo
  precision: bfloat16
  # The emulator is the limit, so it goes on while the last batch is trained on.
  overlap: true
  total_envs: 256
  rollout: 16
  minibatches: 8
  epochs: 4
  learning_rate: 5e-4
  gamma: 0.98
  lambda: 0.9
  value_weight: 1
  entropy_weight: 0.01
  reward_clip: 1
  # This makes the ball stand out from all that never moves.
  normalize: {observations: true}
# Two good players can rally for ever, so a game counts with the score that it has at max_steps.
eval: {every: 200_000, episodes: 2, final_episodes: 8, workers: 4, max_steps: 4000}
stop: {mean_return: 18, steps: 10_000_000}
