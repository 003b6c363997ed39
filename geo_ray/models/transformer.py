"""A pretrained transformer whose top layers are tuned, with entities among its tokens (Yamamoto and Inui, 2024)."""

import functools
import threading
from collections.abc import Iterator
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, AutoModel
from transformers.initialization import no_init_weights
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from geo_ray.config import END, KEYS, MENTION, START, VECTOR, EncoderConfig
from geo_ray.models.batch import LENGTHS, Batch
from geo_ray.models.frozen_layers import FrozenLayers

MARKERS = START, END, MENTION
PADDED_TO = 8
# On a CPU, as many as stay in its cache.
TOKENS_AT_ONCE = {"cpu": 1024, "cuda": 32_768}
_ATTENTION_DROPOUTS = "attention_probs_dropout_prob", "attention_dropout"
# One pass uses every core, and two at once would fight over them.
_ONE_PASS = threading.Lock()


def _attend(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *mask: Any, **options: Any) -> Any:
    """On a CPU, fused attention is several times slower to train in half precision than in singles."""
    if not (query.is_cpu and query.requires_grad):
        return sdpa_attention_forward(module, query, key, value, *mask, **options)
    with torch.autocast("cpu", enabled=False):
        return sdpa_attention_forward(module, query.float(), key.float(), value.float(), *mask, **options)


_ATTENTION = "geo_ray_sdpa"
AttentionInterface.register(_ATTENTION, _attend)
AttentionMaskInterface.register(_ATTENTION, sdpa_mask)


class TransformerEncoder(nn.Module):
    def __init__(self, config: EncoderConfig, architecture: Any, entity_width: int | None) -> None:
        """`entity_width` is None with no entities, and 0 where they come as words. The body's weights are not set."""
        super().__init__()
        if not config.attention_dropout:
            architecture.update({name: 0.0 for name in _ATTENTION_DROPOUTS if hasattr(architecture, name)})
        with no_init_weights():
            self.body = AutoModel.from_config(architecture, dtype=torch.float32).requires_grad_(False)
        if self.body.config._attn_implementation == "sdpa":
            self.body.set_attn_implementation(_ATTENTION)
        self.config, self.width, self.dropout = config, architecture.hidden_size, nn.Dropout(config.dropout)
        self._has_types = getattr(architecture, "type_vocab_size", 0) > 1
        lists = [own for own in self.body.modules() if isinstance(own, nn.ModuleList)]
        layers = max(lists, key=lambda own: sum(weight.numel() for weight in own.parameters()))
        self._tuned = list(layers)[max(len(layers) - len(config.layer_rates), 0) :]
        for layer, rate in zip(reversed(self._tuned), reversed(config.layer_rates), strict=False):
            layer.requires_grad_(True).learning_rate = rate  # type: ignore[assignment]
        self._has_pooler = getattr(self.body, "pooler", None) is not None
        if self._has_pooler:
            self.body.pooler.requires_grad_(True)

        words, spread = self.body.get_input_embeddings().embedding_dim, getattr(architecture, "initializer_range", 0.02)
        self.markers = None if entity_width is None else nn.Parameter(torch.randn(len(MARKERS), words) * spread)
        self.projection = nn.Parameter(torch.randn(entity_width, words) * spread) if entity_width else None
        frozen = len(layers) - len(self._tuned)
        is_worth_it = entity_width is None and 0 < frozen < len(layers) and config.cache_megabytes
        self._frozen = FrozenLayers(layers, frozen, config.cache_megabytes << 20) if is_worth_it else None

    def train(self, mode: bool = True) -> Self:
        """Frozen layers have no dropout, so they make the same of an example each time."""
        super().train(mode)
        self.body.eval()
        for layer in self._tuned:
            layer.train(mode)
        return self

    def embed(self, batch: Batch) -> Tensor:
        """tokens: [all tokens], markers below 0; vectors: [VECTOR tokens * entity width] -> [all tokens, width]."""
        tokens = batch["tokens"].long()
        embedded = self.body.get_input_embeddings()(tokens.clamp(min=0))
        if self.markers is not None:
            marker = nn.functional.embedding((-1 - tokens).clamp(0, len(MARKERS) - 1), self.markers)
            embedded = torch.where(tokens[:, None] < 0, marker, embedded)
        if self.projection is not None:
            vectors = batch["vectors"].view(-1, len(self.projection)).to(self.projection.dtype)
            embedded = embedded.masked_scatter(
                tokens[:, None] == VECTOR, (vectors @ self.projection).to(embedded.dtype)
            )
        return embedded

    def forward(self, batch: Batch) -> Tensor:
        """types: [all tokens], 1 in the second sentence -> [subjects, width]."""
        lengths, embedded = batch["tokens" + LENGTHS], self.embed(batch)
        device, starts = embedded.device, lengths.cumsum(0) - lengths
        order, encoded = [lengths[:0]], [embedded.new_zeros(0, self.width)]
        with _ONE_PASS:
            for rows, padded in self._groups(lengths, TOKENS_AT_ONCE.get(device.type, 1024)):
                present = torch.arange(padded) < lengths[rows, None]
                at = ((starts[rows, None] + torch.arange(padded)) * present).to(device, non_blocking=True)
                inputs = (
                    nn.functional.embedding(at, embedded),
                    batch["types"][at],
                    present.to(device, non_blocking=True),
                )
                run = functools.partial(self._pool, *inputs)
                if self.training and self._frozen and self._can_skip:
                    encoded.append(self._frozen(run, batch[KEYS][rows].tolist(), lengths[rows].tolist(), padded))
                else:
                    encoded.append(run())
                order.append(rows)
        return self.dropout(torch.cat(encoded)[torch.cat(order).argsort().to(device, non_blocking=True)])

    def _groups(self, lengths: Tensor, most_tokens: int) -> Iterator[tuple[Tensor, int]]:
        """Rows of like length, and what to pad them to. In scoring, that depends on no other row."""
        longest = self.body.config.max_position_embeddings - PADDED_TO
        padded = torch.where(lengths < longest, -(-lengths // PADDED_TO) * PADDED_TO, lengths)
        rows = padded.argsort(descending=True, stable=True)
        while len(rows):
            length = int(padded[rows[0]])
            count = max(most_tokens // length, 1)
            count = count if self.training else int((padded[rows[:count]] == length).sum())
            yield rows[:count], length
            rows = rows[count:]

    def _pool(self, embedded: Tensor, types: Tensor, present: Tensor) -> Tensor:
        sentences = {"token_type_ids": types.long()} if self._has_types else {}
        output = self.body(inputs_embeds=embedded, attention_mask=present.long(), **sentences)
        return output.pooler_output if self._has_pooler else output.last_hidden_state[:, 0]

    @functools.cached_property
    def _can_skip(self) -> bool:
        assert self._frozen
        words = self.body.get_input_embeddings().weight[None, :PADDED_TO]
        present = torch.arange(words.shape[1], device=words.device)[None] < PADDED_TO - 1
        self.eval()
        verdict = self._frozen.can_skip(lambda: self._pool(words, torch.zeros_like(present), present))
        self.train()
        return verdict
