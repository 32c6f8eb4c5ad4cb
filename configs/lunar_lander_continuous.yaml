# Land on the moon, with PPO and continuous actions. It needs `pip install box2d pygame-ce`.
task: learn
env: gym:LunarLanderContinuous-v3
# The landing comes hundreds of steps after what decides it.
learn: {algorithm: ppo, gamma: 0.999, lambda: 0.98, schedule: linear}
eval: {every: 250k}
stop: {steps: 1M}
