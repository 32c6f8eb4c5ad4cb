# MuJoCo's HalfCheetah runs fast, with SAC. It needs `pip install "gymnasium[mujoco]"`.
task: learn
env: gym:HalfCheetah-v5
learn: {algorithm: sac}
stop: {steps: 200_000}
