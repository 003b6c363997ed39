"""Fetch a Hugging Face encoder once, and rebuild it anywhere from its files, with no network."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from geo_ray.errors import INSTALL_JA, UsageError

# Otherwise the library asks a service on the Hub to convert a model that has no safetensors.
_NO_FURTHER_REQUESTS = {"DISABLE_SAFETENSORS_CONVERSION": "1", "DISABLE_TELEMETRY": "1"}


class Pretrained(NamedTuple):
    files: dict[str, bytes]  # its architecture and its tokenizer
    weights: dict[str, np.ndarray]


def fetch_pretrained(name: str) -> Pretrained:
    with _quietly(), _explained(name), torch.random.fork_rng([]):
        torch.manual_seed(0)  # for a pooler that it lacks
        source = os.path.expanduser(name)
        architecture = AutoConfig.from_pretrained(source, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise UsageError(f"{name} has no tokenizer. Save one in that folder, beside the model.")
        sample = tokenizer("a", return_special_tokens_mask=True, return_tensors="pt")
        if architecture.is_encoder_decoder or not sample["special_tokens_mask"][0, 0]:
            raise UsageError(f"{name} is no encoder that opens with a token such as [CLS], as BERT and RoBERTa do.")
        model = AutoModel.from_pretrained(source, dtype=torch.float32, trust_remote_code=False)
        # One that takes no vectors in place of tokens fails now, before any work.
        model(inputs_embeds=model.get_input_embeddings()(sample["input_ids"]))
    with tempfile.TemporaryDirectory() as folder:
        model.config.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        files = {file.name: file.read_bytes() for file in sorted(Path(folder).iterdir()) if file.is_file()}
    return Pretrained(files, {name: tensor.numpy() for name, tensor in model.state_dict().items()})


def architecture_in(files: Mapping[str, bytes]) -> Any:
    with _unpacked({"config.json": files["config.json"]}) as folder:
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)


def tokenizer_in(files: Mapping[str, bytes]) -> Any:
    """A post that spells out [SEP] gets those letters, not that token."""
    with _unpacked(files) as folder, _explained("the model's tokenizer"):
        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, split_special_tokens=True)


@contextmanager
def _quietly() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _NO_FURTHER_REQUESTS))
        stack.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled() and not sys.stderr.isatty():
            stack.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


@contextmanager
def _unpacked(files: Mapping[str, bytes]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(content)
        yield folder


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except ImportError as error:
        advice = INSTALL_JA if any(word in str(error) for word in ("fugashi", "unidic")) else ""
        raise UsageError(f"Cannot load {name}: {_first_line(error)} {advice}".strip()) from error
    except Exception as error:  # the Hub's client, the tokenizers and the readers of weights share no other class
        raise UsageError(
            f"Cannot load {name}: {_first_line(error)}\nCheck the name, and that this machine reaches huggingface.co. "
            "Or give another encoder, or a folder that holds one: --set encoder.name=NAME."
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
