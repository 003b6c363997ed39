"""The fusion network of Ebrahimi et al. (2018): a sub-network for each field, joined by a hidden layer."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from geo_ray.config import CATEGORY_FIELDS, EncoderConfig
from geo_ray.models.attention import ContextAttention
from geo_ray.models.batch import LENGTHS, Batch
from geo_ray.models.recurrent import BiLSTM

MOMENTUM, NO_SPREAD = 0.1, 1e-10


class FusionEncoder(nn.Module):
    def __init__(self, config: EncoderConfig, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__()
        fields = {name: _field(name, vocabulary_sizes[name], config) for name in config.fields}
        self.fields = nn.ModuleDict(fields)
        joined = sum(field.width for field in fields.values())
        self.norm, self.dropout = BatchNorm(joined), Dropout(config.dropout)
        self.width, self.hidden = joined, nn.Sequential()
        if config.hidden != "none":
            self.width = config.attention_size
            activation = nn.ReLU() if config.hidden == "relu" else nn.Softmax(1)
            self.hidden = nn.Sequential(nn.Linear(joined, self.width), activation, BatchNorm(self.width), self.dropout)

    def forward(self, batch: Batch) -> Tensor:
        """For each field, its tokens and their LENGTHS -> [subjects, width]. Equations 1 and 2."""
        fields = [field(batch[name], batch[name + LENGTHS]) for name, field in self.fields.items()]
        return self.hidden(self.dropout(self.norm(torch.cat(fields, dim=1))))

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        """The weight of each token, for the fields that have attention and any tokens."""
        attended = {
            name: own for name, own in self.fields.items() if isinstance(own, AttendedField) and len(batch[name])
        }
        inputs = {name: (batch[name], batch[name + LENGTHS]) for name in attended}
        return {
            name: own.attention.weigh(own.states(*inputs[name]), inputs[name][1])[1] for name, own in attended.items()
        }


class AttendedField(nn.Module):
    """Words go through a BiLSTM (equations 4 to 7). A network, which has no order, does not (equation 8)."""

    def __init__(self, tokens: int, embedding: int, config: EncoderConfig, is_ordered: bool) -> None:
        super().__init__()
        self.width = 2 * config.lstm_size if is_ordered else embedding
        self.embedding = nn.Embedding(tokens, embedding)
        # Adam moves a weight by about the learning rate, so large ones would stay random for many steps.
        nn.init.uniform_(self.embedding.weight, -0.05, 0.05)
        self.norm, self.dropout = BatchNorm(embedding), Dropout(config.dropout)
        self.lstm = BiLSTM(embedding, config.lstm_size) if is_ordered else None
        self.attention = ContextAttention(self.width, config.attention_size)

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        if not len(tokens):
            # DDP waits for a gradient of every weight, so an empty field still goes through them.
            return 0 * self(tokens.new_zeros(1), lengths.new_ones(1)).expand(len(lengths), -1)
        return self.attention(self.states(tokens, lengths), lengths)

    def states(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        states = self.dropout(self.norm(self.embedding(tokens).to(self.norm.weight.dtype)))
        return self.dropout(self.lstm(states, lengths)) if self.lstm else states


class CategoryField(nn.Module):
    """A dense layer on the mean of one-hot vectors, without making them."""

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.embedding = nn.EmbeddingBag(tokens, width, mode="mean")
        nn.init.uniform_(self.embedding.weight, -0.05, 0.05)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        starts = (lengths.cumsum(0) - lengths).to(tokens.device, tokens.dtype, non_blocking=True)
        return (self.embedding(tokens, starts) + self.bias).relu()


class BatchNorm(nn.BatchNorm1d):
    """Its first statistics are plain means. Else a short training would end with much of their starting value."""

    batches = 0

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        super()._load_from_state_dict(state, prefix, *rest)
        self.batches = int(state[f"{prefix}num_batches_tracked"])

    def forward(self, rows: Tensor) -> Tensor:
        if self.training and len(rows) > 1:
            self.batches += 1
            self.momentum = max(MOMENTUM, 1 / self.batches)
            return super().forward(rows)
        # A column that never varied, such as an archive's only language, said nothing in training. Its mean lags
        # behind the weights, and dividing that by no spread would drown the other columns.
        weight = self.weight * (self.running_var > NO_SPREAD)  # type: ignore[operator]
        return nn.functional.batch_norm(rows, self.running_mean, self.running_var, weight, self.bias, eps=self.eps)


class Dropout(nn.Dropout):
    def forward(self, states: Tensor) -> Tensor:
        if not (self.training and states.is_cpu):
            return super().forward(states)
        # A CPU draws random numbers one at a time, so each is cut in four.
        draws = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = draws[: states.numel()].view(states.shape) >= int((self.p - 0.5) * 2**16)
        return states * kept.to(states.dtype).mul_(1 / (1 - self.p))


def _field(name: str, tokens: int, config: EncoderConfig) -> AttendedField | CategoryField:
    if name in CATEGORY_FIELDS:
        return CategoryField(tokens, config.category_size)
    sizes = {"text": config.text_embedding, "network": config.network_embedding}
    return AttendedField(tokens, sizes.get(name, config.metadata_embedding), config, is_ordered=name != "network")
