# Clear a wall of bricks, with PPO on thousands of environments.
task: learn
env: bricks
model: [linear: 128, relu, linear: 128, relu]
device: auto
learn:
  algorithm: ppo
  precision: bfloat16
  total_envs: 4096
  rollout: 32
  minibatches: 8
  epochs: 2
  learning_rate: 3e-3
  value_network: shared
  normalize: {observations: false}
eval: {every: 10M, final_episodes: 50}
stop: {mean_return: 102.6, steps: 200M}
