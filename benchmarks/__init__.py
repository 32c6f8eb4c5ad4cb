"""hogpen beside Python baselines and the limits of the machine. `benchmarks/run` starts it."""
