# Connect Four by self-play. Needs pettingzoo and pygame-ce.
task: learn
env: pettingzoo:pettingzoo.classic.connect_four_v3
model: [flatten, linear: 256, relu, linear: 256, relu]
learn:
  algorithm: ppo
  self_play: {enabled: true, save_every: 50k}
  total_envs: 64
  rollout: 64
  minibatches: 8
  epochs: 3
  learning_rate: 2e-3
  gamma: 0.9
  # Varied games teach it the replies to moves that no good player would make.
  entropy_weight: 0.05
  decay_steps: 1M
eval: {every: 250k, episodes: 100, final_episodes: 1000}
stop: {steps: 1M}
