# Trains the module that conv.py exports.
task: learn
env: catch
model: {file: conv.model}
learn: {algorithm: actor_critic}
stop: {mean_return: 0.9, steps: 5_000_000}
