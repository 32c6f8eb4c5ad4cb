# As bricks.yaml, with a recurrent policy. It needs a GPU to be fast.
task: learn
env: bricks
model: [linear: 64, relu, gru: 64]
device: auto
learn:
  algorithm: ppo
  precision: bfloat16
  total_envs: 4096
  rollout: 32
  sequence: 16
  minibatches: 8
  epochs: 2
  learning_rate: 3e-3
  value_network: shared
  normalize: {observations: false}
eval: {every: 10M, final_episodes: 50}
stop: {mean_return: 102.6, steps: 200M}
