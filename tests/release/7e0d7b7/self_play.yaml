task: learn
actors: {count: 2}
eval: {every: 512, episodes: 2, final_episodes: 20}
checkpoint: {keep: 1}
tensorboard: false
stop: {steps: 1024}
env: pettingzoo:stored_worlds:Duel
gym.path: []
learn.self_play: {enabled: true, save_every: 256, swap_every: 256}
model: [linear: 8, tanh]
learn: {algorithm: ppo, total_envs: 4, rollout: 32, minibatches: 2, learning_rate: 0.01}
