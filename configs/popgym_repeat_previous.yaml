# Name the suit of the fourth card back, with a GRU. It needs `pip install popgym`.
task: learn
env: gym:popgym:popgym-RepeatPreviousEasy-v0
model: [gru: 64]
learn: {algorithm: ppo, gamma: 0.8}
eval: {every: 20k}
stop: {mean_return: 0.95, steps: 1M}
