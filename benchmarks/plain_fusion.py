"""The fusion network as one would first write it: padded batches, one-hot vectors and stock layers."""

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from geo_ray.config import CATEGORY_FIELDS
from geo_ray.models.fusion import BatchNorm


class Attended(nn.Module):
    def __init__(self, tokens, embedding, config, is_ordered):
        super().__init__()
        self.width = 2 * config.lstm_size if is_ordered else embedding
        self.embedding = nn.Embedding(tokens, embedding)
        nn.init.uniform_(self.embedding.weight, -0.05, 0.05)
        self.norm, self.dropout = BatchNorm(embedding), nn.Dropout(config.dropout)
        self.lstm = nn.LSTM(embedding, config.lstm_size, batch_first=True, bidirectional=True) if is_ordered else None
        self.project = nn.Linear(self.width, config.attention_size)
        self.context = nn.Linear(config.attention_size, 1, bias=False)

    def forward(self, tokens):
        present = tokens >= 0
        states = self.embedding(tokens.clamp(min=0)) * present[..., None]
        if present.any():
            states[present] = self.norm(states[present])
        states = self.dropout(states)
        if self.lstm:
            states = self.dropout(self.lstm(states)[0])
        scores = self.context(self.project(states).tanh()).squeeze(2).masked_fill(~present, -1e9)
        return ((scores.softmax(1) * present)[..., None] * states).sum(1)


class Counted(nn.Linear):
    def __init__(self, tokens, width):
        super().__init__(tokens, width)
        self.width = width

    def forward(self, tokens):
        present = (tokens >= 0).float()
        counts = present.new_zeros(len(tokens), self.in_features).scatter_add(1, tokens.clamp(min=0), present)
        return super().forward(counts / present.sum(1, keepdim=True).clamp(min=1)).relu()


class PlainFusion(nn.Module):
    def __init__(self, config, sizes, classes):
        super().__init__()
        widths = {"text": config.text_embedding, "network": config.network_embedding}
        self.fields = nn.ModuleDict()
        for name in config.fields:
            self.fields[name] = (
                Counted(sizes[name], config.category_size)
                if name in CATEGORY_FIELDS
                else Attended(sizes[name], widths.get(name, config.metadata_embedding), config, name != "network")
            )
        joined, hidden = sum(field.width for field in self.fields.values()), config.attention_size
        self.head = nn.Sequential(
            *(BatchNorm(joined), nn.Dropout(config.dropout), nn.Linear(joined, hidden), nn.ReLU()),
            *(BatchNorm(hidden), nn.Dropout(config.dropout), nn.Linear(hidden, classes)),
        )

    def logits(self, batch):
        return self.head(torch.cat([field(batch[name]) for name, field in self.fields.items()], dim=1))


def padded(rows):
    """To the longest in the batch, with -1."""
    return pad_sequence([*rows, torch.zeros(1, dtype=rows[0].dtype)], batch_first=True, padding_value=-1)[:-1].long()
