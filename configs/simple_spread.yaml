# Three agents of the multi-particle environments cover three landmarks. Needs mpe2.
task: learn
env: pettingzoo:mpe2.simple_spread_v4
model: [linear: 128, tanh, linear: 128, tanh]
learn: {algorithm: ppo, lambda: 0.8, schedule: linear}
eval: {every: 200k, episodes: 50}
stop: {steps: 3M}
