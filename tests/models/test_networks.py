import numpy as np
import pytest
import torch

from geo_ray.arrays import Ragged
from geo_ray.bag_scoring import BagScorer
from geo_ray.config import EncoderConfig
from geo_ray.encoders import to_batch
from geo_ray.features.bag import BAGS
from geo_ray.models.bag import BagEncoder
from geo_ray.models.batch import to_device
from geo_ray.models.classifier import Classifier
from geo_ray.models.ranker import Ranker
from geo_ray.perceptron import perceptron


def test_the_ranker_loss_is_that_of_a_mixture_and_numpy_scores_as_torch_does():
    torch.manual_seed(0)
    ranker, features, likelihood = Ranker(3, 4), torch.randn(5, 3), torch.rand(5)
    scores = perceptron(features.T.numpy(), {name: w.numpy() for name, w in ranker.state_dict().items()})
    mixtures = [np.average(likelihood[own], weights=np.exp(scores[own])) for own in (slice(0, 2), slice(2, 5))]
    batch = {"features": features.ravel(), "likelihood": likelihood, "likelihood.lengths": torch.tensor([2, 3])}
    assert ranker(batch).item() == pytest.approx(-np.log(mixtures).mean(), rel=1e-5)


def test_an_extended_ranker_starts_as_it_was():
    small, features = Ranker(3, 4), torch.randn(5, 6)
    torch.testing.assert_close(Ranker.extending(small.state_dict(), 6).score(features), small.score(features[:, :3]))


def test_the_bag_and_the_ranker_leave_lengths_on_the_host():
    config, device = EncoderConfig(width=4), torch.device("meta")
    batch = {
        "tokens": torch.tensor([0, 1, 1]),
        "sizes": torch.tensor([2, 1]),
        "sizes.lengths": torch.tensor([1, 1]),
        "label": torch.tensor([0, 1]),
        "xyz": torch.zeros(6),
        "features": torch.zeros(15),
        "likelihood": torch.ones(5),
        "likelihood.lengths": torch.tensor([2, 3]),
    }
    for network in Ranker(3, 4), Classifier(config, BagEncoder(config, 3), torch.arange(2)[:, None], torch.eye(2, 3)):
        assert network.to(device)(to_device(batch, device)).is_meta


def test_a_score_is_the_same_wherever_it_falls_in_a_batch():
    weights = {name: own.numpy() for name, own in Ranker(13, 7).state_dict().items()}
    features = torch.randn(13, 300).numpy()
    alone = [perceptron(features[:, [case]].copy(), weights)[0] for case in range(300)]
    assert perceptron(features, weights).tolist() == alone


def test_the_bag_scores_without_torch_as_it_does_with_it():
    network = BagEncoder(EncoderConfig(width=5), 40).eval()
    torch.nn.init.normal_(network.embeddings)
    sizes = torch.randint(0, 4, (3, BAGS), dtype=torch.int32).numpy()
    tokens = torch.randint(0, 40, (sizes.sum(),), dtype=torch.int32).numpy()
    inputs = {"tokens": Ragged(np.append(0, sizes.sum(1).cumsum()), tokens), "sizes": Ragged.of_matrix(sizes)}
    found = BagScorer(network.embeddings.detach().numpy(), network.config.rarity)(inputs)
    torch.testing.assert_close(torch.tensor(found), network(to_batch(inputs)))
