"""Skip-gram vectors for numbered tokens (Mikolov et al., 2013)."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def skip_gram(sentences: Iterable[list[int]], tokens: int, width: int, **settings: Any) -> np.ndarray:
    """[tokens, width]. A token that no sentence has gets zeros. Several `workers` do not give the same result twice."""
    from gensim.models import Word2Vec

    model, vectors = Word2Vec(vector_size=width, sg=1, min_count=1, **settings), np.zeros((tokens, width), np.float32)
    model.build_vocab(sentences)
    if len(model.wv) > 1:
        model.train(sentences, total_words=model.corpus_total_words, epochs=model.epochs)
        vectors[model.wv.index_to_key] = model.wv.vectors
    return vectors
