"""Trains on the built-in cartpole, and plays an episode of Gymnasium's with the result."""

import gymnasium
import hogpen

config = {"task": "learn", "env": "cartpole"}
run = hogpen.run(config, {"stop.mean_return": 475, "stop.steps": 5_000_000})
print(run.status, run.steps, run.eval)

policy = hogpen.load_policy(run.folder)
env = gymnasium.make("CartPole-v1")
observation = env.reset(seed=0)[0]
steps, over = 0, False
while not over:
    action, _state = policy.predict(observation)
    observation, _reward, terminated, truncated, _info = env.step(action)
    steps, over = steps + 1, terminated or truncated
print("balanced for", steps)
