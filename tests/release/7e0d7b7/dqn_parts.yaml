task: learn
actors: {count: 2}
eval: {every: 512, episodes: 2, final_episodes: 20}
checkpoint: {keep: 1}
tensorboard: false
stop: {steps: 1024}
env: gym:stored_worlds:Parts
gym.path: []
model: [linear: 2]
learn: {algorithm: dqn, replay: {size: 80, start: 40, batch: 16}}
