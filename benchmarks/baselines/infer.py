"""Runs Python loops of the infer workload in turn, and prints a line of frames/s after each."""

import argparse
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import torch

from benchmarks import machine
from benchmarks.baselines import timing
from benchmarks.baselines.frames import Frames
from benchmarks.baselines.infer_loops import LOOPS, Actor
from benchmarks.workloads import INFER_BATCH, SEED


def _act(actor: Actor, all_warm: threading.Barrier, seconds: float) -> timing.Span:
    with torch.cuda.stream(actor.stream), torch.inference_mode():
        return timing.time_steps(actor.step, all_warm, seconds)


def frames_per_second(actors: list[Actor], seconds: float) -> float:
    all_warm = threading.Barrier(len(actors))
    with ThreadPoolExecutor(len(actors)) as pool:
        futures = [pool.submit(_act, actor, all_warm, seconds) for actor in actors]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            # Frees the threads that wait for one that has failed.
            all_warm.abort()
    return INFER_BATCH * timing.steps_per_second([future.result() for future in futures])


def _case(text: str) -> tuple[str, int]:
    loop, _, threads = text.partition(":")
    if loop not in LOOPS or not threads.isdecimal() or int(threads) < 1:
        raise argparse.ArgumentTypeError(f'got "{text}"; the loops are {", ".join(LOOPS)}')
    return loop, int(threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("cases", type=_case, nargs="+", metavar="LOOP:THREADS")
    options = parser.parse_args()
    torch.manual_seed(SEED)
    frames = Frames(max(threads for _, threads in options.cases))
    for loop, threads in options.cases:
        # Pinning is a parallel copy: the actors get all the cores for it, without contending.
        torch.set_num_threads(max(1, machine.usable_cores() // threads))
        actors = LOOPS[loop](frames, threads)
        # The actors' streams do not wait for the one that made the weights and frames.
        torch.cuda.synchronize()
        print(frames_per_second(actors, options.seconds), flush=True)


if __name__ == "__main__":
    main()
