"""Tries a module on observations that are valid for it, and refuses one that cannot be trained."""

import contextlib
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ._errors import UsageError
from ._signature import Joined
from ._torchscript import first_line

_SIZES = (3, 8)


def outputs_for(module: Joined, batch: Tensor) -> Tensor:
    """All the outputs for each row, side by side. Each call draws the same random numbers."""
    torch.default_generator.manual_seed(0)
    try:
        with torch.no_grad():
            return torch.cat(module(batch), 1)
    except UsageError:
        raise
    except Exception as error:
        shapes = {key: (len(batch), *shape) for key, shape in module.signature.shapes.items()}
        problem = first_line(error)
        if isinstance(error, KeyError):
            problem = f"it has no key {problem}; keys in gym.omit or gym.critic_only are left out"
        raise UsageError(
            f"the module fails on a float32 batch of shape {shapes.get('', shapes)}: {problem}"
        ) from error


def _made_up(module: Joined, shape: Sequence[int]) -> list[Tensor]:
    """Batches of each kind that the module takes. The other kinds are not its observations."""
    noise = [torch.randn(count, *shape) for count in _SIZES]
    kinds = (
        torch.clone,
        torch.sigmoid,
        lambda x: (x > 0).float(),
        torch.zeros_like,
        torch.ones_like,
    )
    taken: list[Tensor] = []
    refusals = []
    for kind in kinds:
        batches = [kind(batch) for batch in noise]
        try:
            if not any(outputs_for(module, batch).isnan().any() for batch in batches):
                taken += batches
        except UsageError as error:
            if error.__cause__ is None or isinstance(
                error.__cause__, (NotImplementedError, TypeError)
            ):
                raise
            refusals.append(error)
    if taken:
        return taken
    advice = "if it takes only certain values, give a batch of real observations as the example"
    problem = refusals[0] if refusals else "the module returns NaN for made-up observations"
    raise UsageError(f"{problem}; {advice}")


def valid_batches(module: Joined) -> list[Tensor]:
    """Batches of several sizes that the module takes. The first has three rows."""
    example = module.signature.example()
    if not isinstance(example, Tensor):
        return _made_up(module, example)
    distinct = example.unique(dim=0)
    # Spread over the rows, so that few of them still differ in much.
    spread = [torch.linspace(0, len(distinct) - 1, count).round().long() for count in _SIZES]
    batches = [*(distinct[rows] for rows in spread), example]
    for batch in batches:
        outputs_for(module, batch)
    if len(distinct) == 1:
        # One observation shows little of what a module does.
        with contextlib.suppress(UsageError):
            batches += _made_up(module, example.shape[1:])
    return batches


def same(one: Tensor, other: Tensor) -> bool:
    """Up to rounding, which grows with the largest output."""
    scale = float(one.nan_to_num(0, 0, 0).abs().max())
    return one.shape == other.shape and one.allclose(other, 0, 1e-4 * scale + 1e-6, equal_nan=True)


def _mixes(module: Joined, batch: Tensor) -> bool:
    """A row must give the same outputs among copies of itself as among other rows, and alone."""
    together = outputs_for(module, batch)
    draws = not torch.get_rng_state().equal(torch.Generator().manual_seed(0).get_state())
    # One whose outputs change from call to call cannot be judged.
    if not same(together, outputs_for(module, batch)):
        return False
    for row in (0, len(batch) - 1):
        alone = batch[row : row + 1]
        if not same(together[row], outputs_for(module, alone.expand_as(batch).contiguous())[row]):
            return True
        if not (module.training or draws or same(together[row], outputs_for(module, alone)[0])):
            return True
    return False


def _kept(module: nn.Module) -> dict[str, Tensor]:
    """Copies of all the tensors that it holds."""
    tensors = dict(module.named_parameters()) | dict(module.named_buffers())
    for path, part in module.named_modules():
        for name, value in vars(part).items():
            values = value if isinstance(value, tuple) else (value,)
            if values and all(isinstance(each, Tensor) for each in values):
                tensors[f"{path}.{name}".lstrip(".")] = torch.cat(
                    [each.flatten() for each in values]
                )
    return {name: tensor.detach().clone() for name, tensor in tensors.items()}


def _refuse_changes(module: Joined, batch: Tensor) -> None:
    # A module may keep what it derives from its weights, or from its last input.
    first = outputs_for(module, batch)
    before = _kept(module.signature.module)
    repeats = same(first, outputs_for(module, batch))
    after = _kept(module.signature.module)
    changed = [
        name
        for name, tensor in after.items()
        if name not in before or not tensor.nan_to_num().equal(before[name].nan_to_num())
    ]
    if changed or not repeats:
        raise UsageError(
            f"the module changes {changed[0] if changed else 'its own state'} as it runs, which "
            "actors "
            "could not share; take a recurrent state as the second argument and return the next "
            "one, "
            "and leave running statistics to learn.normalize"
        )


def _refuse_swapped_heads(module: Joined, batch: Tensor) -> None:
    with torch.no_grad():
        outputs = module(batch)[: -1 if module.signature.state_size else None]
    varies = [not output.eq(output[:1]).all() for output in outputs]
    if (
        varies == [True, False, True]
        and outputs[2].shape[1] == 1
        and outputs[1].shape == outputs[0].shape
    ):
        raise UsageError(
            "the module's second output is the same for every row; return (means, value, log_std) "
            "in that order"
        )


def refuse_untrainable(module: Joined, batches: Sequence[Tensor]) -> None:
    """Leaves it in eval mode. One that passes has not changed."""
    for training in (False, True):
        if any(_mixes(module.train(training), batch) for batch in batches if len(batch) > 1):
            raise UsageError(
                f"the module mixes the rows of a batch{' in train mode' if training else ''}, "
                "which are unrelated observations; look for an operation over dimension 0 or over "
                "the whole tensor, a missing batch_first=True, or batch norm, in place of which "
                "use LayerNorm or GroupNorm"
            )
    for training in (True, False):
        _refuse_changes(module.train(training), batches[0])
    _refuse_swapped_heads(module, batches[0])
