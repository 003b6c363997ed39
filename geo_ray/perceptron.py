"""A small network's arithmetic, for torch tensors and NumPy arrays alike, so that scoring needs no torch."""

from collections.abc import Mapping
from typing import Any


def perceptron(inputs: Any, weights: Mapping[str, Any]) -> Any:
    """inputs: [..., features] -> [...]. One hidden layer, and a straight path beside it."""
    hidden = inputs @ weights["hidden"]
    hidden += weights["bias"]
    return hidden.clip(min=0) @ weights["output"] + inputs @ weights["direct"]
