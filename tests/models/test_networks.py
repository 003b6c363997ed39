import numpy as np
import pytest
import torch

from geo_ray.config import EncoderConfig
from geo_ray.models.bag import BagEncoder
from geo_ray.models.classifier import FoldedClassifier
from geo_ray.models.ranker import Ranker
from geo_ray.models.step import Stepper
from geo_ray.perceptron import perceptron


def test_no_member_learns_from_the_labels_of_its_own_fold():
    config = EncoderConfig(folds=2, width=4, epochs=5, min_steps=1, token_dropout=0, field_dropout=0)

    def trained(labels):
        torch.manual_seed(0)
        classifier = FoldedClassifier(
            config, lambda: BagEncoder(config, 3), torch.arange(2)[:, None], torch.eye(2, 3) * 5000
        )
        batch = {
            "tokens": torch.tensor([0, 1, 1, 2]),
            "sizes": torch.tensor([2, 2]),
            "sizes.lengths": torch.tensor([1, 1]),
            "fold": torch.tensor([0, 1]),
            "label": torch.tensor(labels),
            "xyz": classifier.xyz[labels].ravel(),
        }
        step = Stepper(classifier, config, 2)
        for _ in range(5):
            step(batch)
        return [head(encoder(batch)) for encoder, head in zip(classifier.encoders, classifier.heads, strict=True)]

    same = [torch.equal(one, other) for one, other in zip(trained([0, 1]), trained([1, 1]), strict=True)]
    assert same == [True, False, False]


def test_the_ranker_loss_is_that_of_a_mixture_and_numpy_scores_as_torch_does():
    torch.manual_seed(0)
    ranker, features, likelihood = Ranker(3, 4), torch.randn(5, 3), torch.rand(5)
    scores = perceptron(features.numpy(), {name: w.numpy() for name, w in ranker.state_dict().items()})
    mixtures = [np.average(likelihood[own], weights=np.exp(scores[own])) for own in (slice(0, 2), slice(2, 5))]
    batch = {"features": features.ravel(), "likelihood": likelihood, "likelihood.lengths": torch.tensor([2, 3])}
    assert ranker(batch).item() == pytest.approx(-np.log(mixtures).mean(), rel=1e-5)


def test_an_extended_ranker_starts_as_it_was():
    small, features = Ranker(3, 4), torch.randn(5, 6)
    torch.testing.assert_close(Ranker.extending(small.state_dict(), 6).score(features), small.score(features[:, :3]))
