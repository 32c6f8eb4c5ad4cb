task: learn
actors: {count: 2}
eval: {every: 512, episodes: 2, final_episodes: 20}
checkpoint: {keep: 1}
tensorboard: false
stop: {steps: 1024}
env: cartpole
model: {file: aten.model}
learn: {algorithm: ppo, total_envs: 4, rollout: 32, minibatches: 2, learning_rate: 0.01}
