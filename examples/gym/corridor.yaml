# Learn the environment in corridor.py, which lies beside this file.
task: learn
env: gym:corridor:Corridor
gym:
  kwargs: {length: 10}
  wrappers:
    - TimeLimit: {max_episode_steps: 50}
    - corridor:StepCost: {cost: 0.01}
learn: {gamma: 0.9}
eval: {every: 5_000}
stop: {mean_return: 0.9, steps: 1_000_000}
