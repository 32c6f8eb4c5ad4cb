# Which settings of PPO score most on bricks within a million steps? It suits a GPU.
task: learn
env: bricks
learn: {algorithm: ppo}
stop: {steps: 1M}
search:
  trials: 200
  learn.learning_rate: {log: [1e-4, 2e-2]}
  learn.gamma: {linear: [0.9, 0.999]}
  learn.lambda: {linear: [0.5, 1]}
  learn.clip: {linear: [0.1, 0.5]}
  learn.entropy_weight: {log: [1e-4, 5e-2]}
