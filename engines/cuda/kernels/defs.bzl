"""The sources of kernels that are compiled ahead, each NAME.cu beside a NAME.h."""

KERNELS = [
    "acting",
    "assessment",
    "cells",
    "epochs",
    "feed",
    "gathering",
    "image_product",
    "lookup",
    "mean_loss",
    "norm",
    "optimizer",
    "pointwise",
    "product",
    "stacks",
    "weight_product",
    "weights",
]
