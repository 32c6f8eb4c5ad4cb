# Learn the plugin in grid.c, which says how to build grid.so.
task: learn
env: plugin:grid.so
plugin: {options: size=8}
learn: {gamma: 0.9}
stop: {mean_return: 1, steps: 5_000_000}
