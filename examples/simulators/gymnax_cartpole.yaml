# gymnax's CartPole. It needs `pip install gymnax`. With a GPU, its observations stay there.
task: learn
env: gymnax:CartPole-v1
device: auto
learn: {algorithm: ppo, total_envs: 1024, rollout: 32, minibatches: 16, epochs: 4, learning_rate: 2e-3}
eval: {every: 250k}
stop: {mean_return: 475, steps: 10M}
