# Learn the plugin in meet.c, which says how to build meet.so.
task: learn
env: plugin:meet.so
learn: {algorithm: ppo, total_envs: 16, gamma: 0.9}
stop: {steps: 150k}
