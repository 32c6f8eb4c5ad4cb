task: learn
env: source:tug.h
header: {options: {steps: 20}}
learn: {algorithm: ppo}
eval: {every: 20k}
stop: {mean_return: -6, steps: 2M}
