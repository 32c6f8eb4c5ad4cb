# Land on the moon, with PPO and discrete actions. It needs `pip install box2d pygame-ce`.
task: learn
env: gym:LunarLander-v3
# The landing comes hundreds of steps after what decides it.
learn: {algorithm: ppo, gamma: 0.995, lambda: 0.98, schedule: linear}
eval: {every: 250k}
stop: {steps: 1M}
