"""Holds a graph to the outputs and the gradients of the module that it was traced from.

A trace does not show a block without gradients, or a function with a backward of its own.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence

import torch
from torch import Tensor

from . import _graph
from ._errors import InexpressibleError, LostGradientError
from ._signature import Signature
from ._torchscript import first_line

# Enough for a state to have an effect on itself.
_STEPS = 3

Step = Callable[[list[Tensor], Tensor | None], tuple[Tensor, Tensor | None]]


def _own_step(signature: Signature) -> Step:
    def step(inputs: list[Tensor], state: Tensor | None) -> tuple[Tensor, Tensor | None]:
        if not signature.state_size:
            return torch.cat(signature(*inputs), 1), None
        state = torch.zeros(len(inputs[0]), signature.state_size) if state is None else state
        *outputs, state = signature(*inputs, state)
        return torch.cat(outputs, 1), state

    return step


def _unroll(signature: Signature, step: Step, batch: Tensor) -> Tensor:
    inputs, state, outputs = signature.split(batch)[: len(signature.shapes)], None, []
    for time in range(_STEPS if signature.state_size else 1):
        output, state = step([each.roll(time, 0) for each in inputs], state)
        outputs.append(output)
    return torch.cat(outputs)


def _gradients(signature: Signature, outputs: Tensor, weights: Tensor) -> dict[str, Tensor]:
    """Of the parameters that autograd reaches."""
    trained = {
        name: each for name, each in signature.module.named_parameters() if each.requires_grad
    }
    if not outputs.requires_grad:
        return {}
    found = torch.autograd.grad(
        outputs, list(trained.values()), weights, retain_graph=True, allow_unused=True
    )
    return {
        name: each.to_dense().nan_to_num(0, 0, 0)
        for name, each in zip(trained, found, strict=True)
        if each is not None
    }


@contextlib.contextmanager
def unreached_frozen(
    signature: Signature, batch: Tensor, spared: Collection[str] = ()
) -> Iterator[None]:
    """So an encoder that is called under `no_grad` stays as it is."""
    outputs = _unroll(signature, _own_step(signature.train()), batch)
    signature.eval()
    reached = _gradients(signature, outputs, torch.ones_like(outputs))
    idle = [
        each
        for name, each in signature.module.named_parameters()
        if each.requires_grad and name not in reached and name not in spared
    ]
    try:
        for each in idle:
            each.requires_grad_(False)
        yield
    finally:
        for each in idle:
            each.requires_grad_(True)


def _compare_gradients(
    signature: Signature, sizes: Sequence[int], actual: Tensor, expected: Tensor, exact: bool
) -> None:
    """For each output alone, as a value's gradient can dwarf a policy's."""
    for index in range(len(sizes)):
        weights = torch.cat(
            [torch.randn(len(expected), size) * (at == index) for at, size in enumerate(sizes)], 1
        )
        ours, theirs = (
            _gradients(signature, each, weights * expected.isfinite())
            for each in (actual, expected)
        )
        # All of them may be mere rounding errors, as under a softmax of equal values.
        noise = 1e-5 * max([1.0, *(float(each.norm()) for each in theirs.values())])
        for name in sorted(ours.keys() | theirs.keys()):
            one, other = (each.get(name, torch.zeros(())) for each in (ours, theirs))
            # Rounding may flip a ReLU or a maximum, which changes a few values by much.
            far = (one - other).norm() > 0.05 * other.norm() + noise
            if far and (exact or not (one.any() and other.any())):
                raise LostGradientError(
                    f"its trace gives {name} another gradient than it does, which no_grad, a hook "
                    "or a backward of its own can cause"
                )


def _compare(
    signature: Signature, description: _graph.Description, batch: Tensor, gradients: bool
) -> None:
    tensors = _graph.gather(description, signature.module.state_dict(keep_vars=True))

    def step(inputs: list[Tensor], state: Tensor | None) -> tuple[Tensor, Tensor | None]:
        joined = torch.cat([each.reshape(len(batch), -1) for each in inputs], 1)
        return _graph.compute(description, tensors, joined, state, training=signature.training)

    generator = torch.get_rng_state()
    expected = _unroll(signature, _own_step(signature), batch)
    draws = not generator.equal(torch.get_rng_state())
    torch.set_rng_state(generator)
    actual = _unroll(signature, step, batch)
    slack = 1e-4 * float(expected.detach().nan_to_num(0, 0, 0).abs().max()) + 1e-6
    same = actual.shape == expected.shape and actual.allclose(expected, 1e-3, slack, equal_nan=True)
    # The trace may use the same random numbers in another way.
    if not same and not draws:
        raise InexpressibleError("its trace gives other outputs than it does")
    if gradients:
        _compare_gradients(signature, description["returns"], actual, expected, exact=same)


def check(signature: Signature, description: _graph.Description, batches: Sequence[Tensor]) -> None:
    """Raises InexpressibleError if they differ. Leaves the module in eval mode."""
    # By itself a graph drops nothing, so it is the module in eval mode.
    modes = (False,) if _graph.has_dropout(description) else (True, False)
    try:
        for training in modes:
            for batch in (batches[0][:1], *(each[:8] for each in batches)):
                _compare(signature.train(training), description, batch, training == modes[0])
    except (RuntimeError, IndexError) as error:
        raise InexpressibleError(
            f"its trace fails on another batch: {first_line(error)}"
        ) from error
    finally:
        signature.eval()
