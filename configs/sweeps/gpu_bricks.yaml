# Which layout solves bricks soonest on a GPU? All learn the same, but for rounding.
task: learn
env: bricks
model: [linear: 128, relu, linear: 128, relu]
device: cuda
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
report_seconds: 0.1
sweep:
  seeds: 3
  repeats: 1
  warmup: 0
  points:
    - {name: on the device, learn.env_device: cuda}
    - {name: streams, learn.env_device: cpu, actors.layout: streams}
    - {name: threads, learn.env_device: cpu, actors.layout: threads}
    - {name: async, learn.env_device: cpu, actors.layout: async}
    # These two keep the batch on the host. Processes take turns at the GPU, so few do best.
    - {name: server, learn.env_device: cpu, actors.layout: server}
    - {name: processes, learn.env_device: cpu, actors: {layout: processes, count: 2}}
