task: learn
actors: {count: 2}
eval: {every: 512, episodes: 2, final_episodes: 20}
checkpoint: {keep: 1}
tensorboard: false
stop: {steps: 1024}
model: [linear: 8, tanh]
env: cartpole
search: {learn.learning_rate: {log: [1e-4, 1e-2]}, trials: 2, seeds: 1}
