"""Measures two layouts."""

import hogpen

sweep = hogpen.sweep(
    {
        "task": "backprop",
        "stop": {"steps": 200},
        "sweep": {"actors.layout": ["processes", "threads"], "repeats": 1, "warmup": 0},
    },
    quiet=True,
)
for point in sweep.points:
    print(point.settings["actors.layout"], point.steps_per_second)
