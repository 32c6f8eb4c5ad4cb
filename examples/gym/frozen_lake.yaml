# Learn one of Gymnasium's environments, with a keyword argument.
task: learn
env: gym:FrozenLake-v1
gym:
  kwargs: {is_slippery: false}
learn: {gamma: 0.9}
eval: {every: 5_000}
stop: {mean_return: 1, steps: 1_000_000}
