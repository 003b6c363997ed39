"""Train and score the plain transformer beside Hugging Face's Trainer and pipeline, on a GPU if there is one.

python benchmarks/transformer_speed.py DATA/japan/monuments

The folder holds train.jsonl and dev.jsonl, with `text` and `region`. This script needs only torch, transformers,
accelerate and pydantic: no Ray.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import torch
import transformers
from transformers import AutoModelForSequenceClassification, DataCollatorWithPadding, Trainer, TrainingArguments

from geo_ray.config import KEYS, load_config
from geo_ray.models.batch import LENGTHS, draw_batches, to_device
from geo_ray.models.classifier import Classifier
from geo_ray.models.pretrained import architecture_in, fetch_pretrained, tokenizer_in
from geo_ray.models.step import WARM_UP, Stepper, best_device, by_rate, half_precision
from geo_ray.models.transformer import TransformerEncoder

# The paper's rates are for 31,000 steps, and the monuments make 200. Chosen on texts held out of train.
SMALL_CORPUS = {
    "encoder.name": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "encoder.layer_rates": [1e-4, 2e-4, 4e-4, 1e-3],
    "encoder.learning_rate": 2e-3,
}
CONFIG, DEVICE = load_config("bert", settings=SMALL_CORPUS).encoder, best_device()


def timed(work):
    started, result = time.perf_counter(), work()
    getattr(torch, DEVICE.type).synchronize()
    return time.perf_counter() - started, result


def tokenised(tokenizer, texts):
    return tokenizer(texts, truncation=True, max_length=CONFIG.max_length)["input_ids"]


def with_hugging_face(tokenizer, texts, labels, classes, is_tuned):
    """Functions that train and score. `is_tuned` turns on the library's own half precision and length buckets."""
    model = AutoModelForSequenceClassification.from_pretrained(CONFIG.name, num_labels=classes).to(DEVICE)
    model.base_model.requires_grad_(False).pooler.requires_grad_(True)
    for layer, rate in zip(model.base_model.encoder.layer[-len(CONFIG.layer_rates) :], CONFIG.layer_rates, strict=True):
        layer.requires_grad_(True).learning_rate = rate

    def train():
        examples = [
            {"input_ids": ids, "label": own} for ids, own in zip(tokenised(tokenizer, texts), labels, strict=True)
        ]
        optimiser = torch.optim.AdamW(
            by_rate(model, CONFIG.learning_rate), weight_decay=CONFIG.weight_decay, fused=True
        )
        with tempfile.TemporaryDirectory() as folder:
            arguments = TrainingArguments(
                folder,
                per_device_train_batch_size=CONFIG.batch_size,
                num_train_epochs=CONFIG.epochs,
                warmup_steps=WARM_UP,
                use_cpu=DEVICE.type == "cpu",
                bf16=is_tuned,
                train_sampling_strategy="group_by_length" if is_tuned else "random",
                save_strategy="no",
                disable_tqdm=True,
            )
            trainer = Trainer(
                model, arguments, DataCollatorWithPadding(tokenizer), examples, optimizers=(optimiser, None)
            )
            trainer.remove_callback(transformers.PrinterCallback)
            trainer.train()
            trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
        model.to(half_precision(DEVICE) if is_tuned else None)

    def score(texts):
        classify = transformers.pipeline("text-classification", model.eval(), tokenizer=tokenizer, device=DEVICE)
        answers = classify(texts, batch_size=CONFIG.batch_size, truncation=True, max_length=CONFIG.max_length)
        return torch.tensor([model.config.label2id[own["label"]] for own in answers])

    return train, score


def with_geo_ray(tokenizer, texts, labels, classes):
    files, weights = fetch_pretrained(CONFIG.name)
    encoder = TransformerEncoder(CONFIG, architecture_in(files), None)
    encoder.body.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})
    network = Classifier(CONFIG, encoder, torch.arange(classes)[:, None], torch.zeros(classes, 3)).to(DEVICE)

    def batch_of(rows):
        tokens = torch.tensor([token for row in rows for token in row])
        return {"tokens": tokens, "tokens" + LENGTHS: torch.tensor(list(map(len, rows))), "types": tokens * 0}

    def train():
        rows, step, order = tokenised(tokenizer, texts), Stepper(network, CONFIG, len(texts)), torch.Generator()
        for _ in range(CONFIG.epochs):
            for own in draw_batches(len(rows), CONFIG.batch_size, order, torch.tensor(list(map(len, rows)))):
                step({**batch_of([rows[row] for row in own]), KEYS: own, "label": torch.tensor(labels)[own]})
        encoder.to(half_precision(DEVICE))

    @torch.inference_mode()
    def score(texts):
        encoded = encoder.eval()(to_device(batch_of(tokenised(tokenizer, texts)), DEVICE))
        return network.head(encoded.float()).argmax(1).cpu()

    return train, score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    folder = parser.parse_args().corpus
    transformers.logging.set_verbosity_error()
    train, dev = (
        [json.loads(line) for line in (folder / f"{own}.jsonl").read_bytes().splitlines()] for own in ("train", "dev")
    )
    regions, tokenizer = (
        sorted({post["region"] for post in train + dev}),
        tokenizer_in(fetch_pretrained(CONFIG.name).files),
    )
    labels, truth = ([regions.index(post["region"]) for post in posts] for posts in (train, dev))
    texts, dev_texts = ([post["text"] for post in posts] for posts in (train, dev))
    versions = {
        "Trainer and pipeline": lambda *given: with_hugging_face(*given, is_tuned=False),
        "the same, in half precision with length buckets": lambda *given: with_hugging_face(*given, is_tuned=True),
        "geo-ray": with_geo_ray,
    }
    print(
        f"On {DEVICE}.\n\n| version | trains, posts/s | times | scores, posts/s | times | accuracy |\n|{' --- |' * 6}"
    )
    plain = None
    for name, build in versions.items():
        torch.manual_seed(0)
        fit, score = build(tokenizer, texts, labels, len(regions))
        training = CONFIG.epochs * len(texts) / timed(fit)[0]
        score(texts[: CONFIG.batch_size])
        seconds, answers = timed(lambda score=score: score(dev_texts))
        rates = training, len(dev) / seconds
        plain = plain or rates
        cells = " | ".join(f"{rate:,.0f} | {rate / base:.1f}" for rate, base in zip(rates, plain, strict=True))
        print(f"| {name} | {cells} | {100 * (answers == torch.tensor(truth)).float().mean():.1f} |", flush=True)


if __name__ == "__main__":
    main()
