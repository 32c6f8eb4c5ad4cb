# Learn to catch a falling ball from pixels.
task: learn
env: catch
model: small_conv
learn:
  algorithm: q_lambda
  envs: 8
  rollout: 8
  lambda: 0.8
  learning_rate: 1e-3
  adam_beta1: 0.5  # The stale gradients of many actors act as momentum already.
  normalize: {rewards: false}
  epsilon: {end: 0.1, steps: 50_000}
eval: {every: 10_000, episodes: 50, final_episodes: 200}
stop: {mean_return: 0.95, steps: 2_000_000}
