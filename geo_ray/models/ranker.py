"""Score candidate places, so that their softmax is a belief about where the subject is."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from geo_ray.models.batch import LENGTHS, Batch


class Perceptron(nn.Module):
    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.hidden = nn.Parameter(torch.randn(features, hidden) / features**0.5)
        self.bias = nn.Parameter(torch.zeros(hidden))
        self.output = nn.Parameter(torch.randn(hidden) / hidden)
        self.direct = nn.Parameter(torch.zeros(features))

    def score(self, features: Tensor) -> Tensor:
        """features: [..., features] -> [...]. One hidden layer, and a straight path beside it."""
        return (features @ self.hidden + self.bias).relu() @ self.output + features @ self.direct


class Ranker(Perceptron):
    @classmethod
    def extending(cls, weights: Mapping[str, Tensor], features: int) -> "Ranker":
        """A ranker that starts out as the given one, blind to any further features."""
        ranker = cls(features, len(weights["bias"]))
        for name, parameter in ranker.named_parameters():
            parameter.data.zero_()[: len(weights[name])] = weights[name]
        return ranker

    def forward(self, batch: Batch) -> Tensor:
        """features: [all candidates * features]; likelihood: [all candidates], of the label under each."""
        likelihood, counts = batch["likelihood"], batch["likelihood" + LENGTHS]
        present = (torch.arange(int(counts.max())) < counts[:, None]).to(likelihood.device, non_blocking=True)
        blank = torch.full(present.shape, -torch.inf, device=likelihood.device)
        scores = blank.masked_scatter(present, self.score(batch["features"].view(len(likelihood), -1).float()))
        explained = scores + blank.masked_scatter(present, likelihood.log())
        return (scores.logsumexp(1) - explained.logsumexp(1)).mean()
