"""Train the fusion network beside a plain padded version of it, on a GPU if there is one.

python benchmarks/fusion_speed.py iowa.safetensors

fusion_inputs.py makes the file. This script needs only torch, safetensors and pydantic: no Ray.
"""

import argparse
import json
import statistics
import time

import torch
from plain_fusion import PlainFusion, padded
from safetensors import safe_open

from geo_ray.config import EncoderConfig
from geo_ray.models.batch import LENGTHS, draw_batches, to_device
from geo_ray.models.classifier import Classifier
from geo_ray.models.fusion import FusionEncoder
from geo_ray.models.step import Stepper

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Corpus:
    def __init__(self, path):
        with safe_open(path, "pt") as file:
            described, get = file.metadata(), file.get_tensor
            self.config = EncoderConfig.model_validate_json(described["config"])
            self.sizes, self.classes = json.loads(described["sizes"]), int(described["classes"])
            self.lengths = {name: get(name + LENGTHS) for name in self.config.fields}
            self.rows = {name: get(name).split(own.tolist()) for name, own in self.lengths.items()}
            self.labels, self.word_vectors = get("label"), get("word_vectors")
            self.train, self.dev = (~get("is_dev")).nonzero()[:, 0], get("is_dev").nonzero()[:, 0]

    def batch(self, users, join):
        chosen = users.tolist()
        tokens = {name: join([rows[user] for user in chosen]) for name, rows in self.rows.items()}
        return (
            tokens | {name + LENGTHS: own[users] for name, own in self.lengths.items()} | {"label": self.labels[users]}
        )


def plain(corpus):
    network = PlainFusion(corpus.config, corpus.sizes, corpus.classes)
    network.fields["text"].embedding.weight.data.copy_(corpus.word_vectors)
    optimiser = torch.optim.Adam(network.to(DEVICE).parameters(), corpus.config.learning_rate)

    def step(batch):
        batch = to_device(batch, DEVICE)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network.logits(batch), batch["label"]).backward()
        optimiser.step()

    return network, step, padded, None


def ours(corpus, mixed_precision=True):
    config = corpus.config.model_copy(update={"mixed_precision": mixed_precision})
    encoder, classes = FusionEncoder(config, corpus.sizes), torch.arange(corpus.classes)[:, None]
    encoder.fields["text"].embedding.weight.data.copy_(corpus.word_vectors)
    network = Classifier(config, encoder, classes, torch.zeros(corpus.classes, 3)).to(DEVICE)
    return network, Stepper(network, config, len(corpus.train)), torch.cat, corpus.lengths["text"][corpus.train]


def run(corpus, build, seed):
    """Users a second, with the making of batches, and the percentage of dev users whose class is right."""
    torch.manual_seed(seed)
    network, step, join, lengths = build(corpus)
    order, started = torch.Generator().manual_seed(seed), time.perf_counter()
    for _ in range(corpus.config.epochs):
        for rows in draw_batches(len(corpus.train), corpus.config.batch_size, order, lengths):
            step(corpus.batch(corpus.train[rows], join))
    next(network.parameters()).sum().item()  # waits for the device
    speed = corpus.config.epochs * len(corpus.train) / (time.perf_counter() - started)
    with torch.no_grad():
        batches = (to_device(corpus.batch(users, join), DEVICE) for users in corpus.dev.split(256))
        hits = torch.cat([network.eval().logits(batch).argmax(1) == batch["label"] for batch in batches])
    return speed, 100 * hits.float().mean().item()


VERSIONS = {"plain, padded": plain, "geo-ray, float32": lambda corpus: ours(corpus, False), "geo-ray": ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs")
    parser.add_argument("--rounds", type=int, default=3, help="each has its own seed")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.inputs)
    rounds = [[run(corpus, build, seed) for build in VERSIONS.values()] for seed in range(arguments.rounds)]
    print(f"{len(corpus.train):,} users, {len(corpus.dev):,} more for dev, on {DEVICE}")
    print("| version | users/s | times plain | dev accuracy in each round |\n| --- | --- | --- | --- |")
    speeds = [statistics.median(speed for speed, _ in results) for results in zip(*rounds, strict=True)]
    for name, speed, results in zip(VERSIONS, speeds, zip(*rounds, strict=True), strict=True):
        print(f"| {name} | {speed:,.0f} | {speed / speeds[0]:.1f} | {', '.join(f'{own:.1f}' for _, own in results)} |")


if __name__ == "__main__":
    main()
