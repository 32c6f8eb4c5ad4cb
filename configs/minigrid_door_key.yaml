# Fetch a key and open a door, from a Dict observation. It needs `pip install minigrid`.
task: learn
env: gym:minigrid:MiniGrid-DoorKey-5x5-v0
gym: {omit: mission}
learn: {algorithm: ppo}
stop: {mean_return: 0.9, steps: 500_000}
