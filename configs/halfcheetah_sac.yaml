# MuJoCo's HalfCheetah runs fast, with SAC. It needs `pip install "gymnasium[mujoco]"`.
# It needs a GPU to learn in minutes.
task: learn
env: gym:HalfCheetah-v5
device: auto
learn:
  algorithm: sac
  learning_rate: 1e-3
  total_envs: 8
  replay: {start: 5000}
eval: {every: 25_000, episodes: 4, final_episodes: 20}
stop: {mean_return: 9700, steps: 1_000_000}
