task: learn
actors: {count: 2}
eval: {every: 512, episodes: 2, final_episodes: 20}
checkpoint: {keep: 1}
tensorboard: false
stop: {steps: 1024}
env: cartpole
learn.algorithm: dqn
model: [linear: 8, tanh]
learn.replay: {size: 2000, start: 200, batch: 16}
