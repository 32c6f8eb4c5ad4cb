"""Standardises a model's inputs, as objectives/scaling.h does."""

import json
from collections.abc import Mapping

import torch
from torch import Tensor

from ._errors import UsageError

_LINEAR, _FARTHEST = 5.0, 1e30
_CLIP, _CLIPPING_EPSILON = 10.0, 1e-8


def normalizer_clips(metadata: Mapping[str, str]) -> bool:
    """Whether a file of weights has a normaliser of the first format, which clips."""
    version = json.loads(metadata.get("hogpen_normalizers", '{"format": 2}'))["format"]
    if version not in (1, 2):
        raise UsageError("the normaliser of these weights needs a newer hogpen")
    return bool(version == 1)


def standardized(inputs: Tensor, mean: Tensor, deviation: Tensor, clips: bool) -> Tensor:
    factor = (deviation.double().square() + _CLIPPING_EPSILON * clips).rsqrt().float()
    values = (inputs - mean) * factor.masked_fill(factor.isinf(), 0)
    if clips:
        return values.clamp(-_CLIP, _CLIP)
    far = _LINEAR * (1 + (values.abs().clamp(_LINEAR, _FARTHEST) / _LINEAR).log())
    return torch.where(values.abs() > _LINEAR, far * values.sign(), values)
