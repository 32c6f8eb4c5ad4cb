# MuJoCo's HalfCheetah runs fast, with plain SAC. It needs `pip install "gymnasium[mujoco]"`.
# It is a baseline, and needs a GPU to learn in minutes. SAC's defaults need fewer steps.
task: learn
env: gym:HalfCheetah-v5
model: mlp_wide
learn:
  algorithm: sac
  bins: 1
  policy_delay: 1
  tau: 0.005
  schedule: constant
  learning_rate: 1e-3
  total_envs: 8
  replay: {start: 5000}
eval: {every: 25_000, episodes: 4, final_episodes: 20}
stop: {mean_return: 9700, steps: 1_000_000}
