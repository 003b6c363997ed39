"""The arithmetic of small networks, for scoring without torch.

BLAS rounds a row differently by where it falls in a batch. These loops do not, and on so few weights are as fast.
"""

from collections.abc import Mapping

import numpy as np

from geo_ray.arrays import kernel

# The columns that are worked on together, and the inputs that are added in one go.
TILE, STRIDE = 128, 8


def perceptron(inputs: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """inputs: [features, cases] -> [cases], as `models.ranker.Perceptron`. Features that are left off count as 0."""
    first = np.column_stack([weights["hidden"], weights["direct"]])[: len(inputs)]
    return _perceptron(inputs, by_output(first), np.append(weights["bias"], np.float32(0)), weights["output"])


def by_output(weights: np.ndarray) -> np.ndarray:
    """[inputs, outputs] as `layer` takes them."""
    padded = np.zeros((weights.shape[1], -(-len(weights) // STRIDE) * STRIDE), np.float32)
    padded[:, : len(weights)] = weights.T
    return padded


@kernel
def layer(tile: np.ndarray, cases: int, weights: np.ndarray, bias: np.ndarray, outputs: np.ndarray) -> None:
    """From the first `cases` columns of `tile` [inputs, TILE] to those of `outputs` [outputs, TILE]."""
    for unit in range(len(weights)):
        for case in range(cases):
            outputs[unit, case] = bias[unit]
    # Three units share each load. Past the last, the same one is worked out again.
    for one in range(0, len(weights), 3):
        two, three = np.uint64(min(one + 1, len(weights) - 1)), np.uint64(min(one + 2, len(weights) - 1))
        for at in range(0, weights.shape[1], STRIDE):
            for case in range(cases):
                first, second, third = outputs[one, case], outputs[two, case], outputs[three, case]
                for step in range(STRIDE):
                    row = np.uint64(at + step)
                    first += weights[one, row] * tile[row, case]
                    second += weights[two, row] * tile[row, case]
                    third += weights[three, row] * tile[row, case]
                outputs[one, case], outputs[two, case], outputs[three, case] = first, second, third


@kernel
def _perceptron(inputs: np.ndarray, first: np.ndarray, bias: np.ndarray, output: np.ndarray) -> np.ndarray:
    tile, units = np.zeros((first.shape[1], TILE), np.float32), np.empty((len(first), TILE), np.float32)
    scores = np.empty(inputs.shape[1], np.float32)
    for start in range(0, len(scores), TILE):
        cases = min(TILE, len(scores) - start)
        for feature in range(len(inputs)):
            for case in range(cases):
                tile[feature, case] = inputs[feature, np.uint64(start + case)]
        layer(tile, cases, first, bias, units)
        for unit in range(len(output)):
            for case in range(cases):
                units[len(output), case] += max(units[unit, case], np.float32(0)) * output[unit]
        for case in range(cases):
            scores[start + case] = units[len(output), case]
    return scores
