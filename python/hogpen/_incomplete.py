"""Keeps a trained module from being called for actions, if it is only a part of the policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from torch import Tensor, nn

from ._errors import UsageError
from ._torchscript import is_script

# The names of a normaliser's tensors in a run's weights start so.
NORMALIZER = "normalizer/"


class _Refusal:
    """Stands in for the module's forward. It survives a deep copy and a pickle."""

    def __init__(self, message: str, replaced: object) -> None:
        self.message, self.replaced = message, replaced

    def __call__(self, *_arguments: object, **_options: object) -> NoReturn:
        raise UsageError(self.message)


def mark_incomplete(
    module: nn.Module, run_folder: Path, has_head: bool, normalizer: Mapping[str, Tensor]
) -> None:
    """The normaliser joins its state dict, so that a new module refuses to load that."""
    lacks = ["its normaliser of observations"] * bool(normalizer) + ["its head"] * (not has_head)
    message = (
        f"this {type(module).__name__} is the trained policy without {' and '.join(lacks)}, so its "
        f"outputs are not the policy's; act with hogpen.load_policy({str(run_folder)!r}), or to "
        "call this part anyway, run `del module.forward`"
    )
    if not is_script(module):  # TorchScript takes no new buffers.
        for name, tensor in normalizer.items():
            module.register_buffer(name, tensor)
    vars(module)["forward"] = _Refusal(message, vars(module).get("forward"))


def unmark(module: nn.Module) -> None:
    for name, _ in list(module.named_buffers(recurse=False)):
        if name.startswith(NORMALIZER):
            delattr(module, name)
    if isinstance(refusal := vars(module).get("forward"), _Refusal):
        del vars(module)["forward"]
        if refusal.replaced is not None:
            vars(module)["forward"] = refusal.replaced
