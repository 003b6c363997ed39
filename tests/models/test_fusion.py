"""The fusion network against equations 1 to 8 of Ebrahimi et al. (2018), written out one token at a time."""

import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from geo_ray.config import CATEGORY_FIELDS, FUSION_FIELDS, EncoderConfig, load_config
from geo_ray.models import recurrent
from geo_ray.models.batch import LENGTHS, draw_batches, to_device
from geo_ray.models.classifier import Classifier
from geo_ray.models.fusion import BatchNorm, Dropout, FusionEncoder

TOKENS, CLASSES = 7, 4
SIZES = {"text_embedding": 5, "network_embedding": 6, "metadata_embedding": 3, "lstm_size": 2, "attention_size": 4}
users = st.lists(
    st.fixed_dictionaries({field: st.lists(st.integers(0, TOKENS - 1), max_size=6) for field in FUSION_FIELDS}),
    min_size=1,
    max_size=4,
)


def network(hidden="relu"):
    torch.manual_seed(0)
    config = EncoderConfig(kind="fusion", hidden=hidden, smoothing=0, category_size=3, **SIZES)
    encoder = FusionEncoder(config, dict.fromkeys(FUSION_FIELDS, TOKENS))
    classifier = Classifier(config, encoder, torch.arange(CLASSES)[:, None], torch.zeros(CLASSES, 3)).double()
    for name, values in classifier.state_dict().items():
        if values.is_floating_point():
            values.uniform_(0.5 if "running_var" in name else -1, 1)
    return classifier.eval()


def batch_of(subjects):
    tokens = {field: torch.tensor([t for user in subjects for t in user[field]], dtype=int) for field in FUSION_FIELDS}
    lengths = {field + LENGTHS: torch.tensor([len(user[field]) for user in subjects]) for field in FUSION_FIELDS}
    return tokens | lengths | {"label": torch.arange(len(subjects)) % CLASSES}


def normalised(norm, x):
    return (x - norm.running_mean) / (norm.running_var + norm.eps).sqrt() * norm.weight + norm.bias


def softmax(x):
    return x.exp() / x.exp().sum()


def lstm_states(lstm, words):
    h = c = torch.zeros(lstm.hidden_size, dtype=torch.double)
    for x in words:
        i, f, g, o = (lstm.weight_ih_l0 @ x + lstm.bias_ih_l0 + lstm.weight_hh_l0 @ h + lstm.bias_hh_l0).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        yield h


def annotations(bilstm, words):  # equation 4
    backward = list(lstm_states(bilstm.back, words[::-1]))[::-1]
    return [torch.cat(pair) for pair in zip(lstm_states(bilstm.ahead, words), backward, strict=True)]


def attended(attention, states):
    if not states:
        return torch.zeros(attention.project.in_features, dtype=torch.double)
    e = [(attention.project.weight @ h + attention.project.bias).tanh() for h in states]  # equation 7
    a = softmax(torch.stack([e_i @ attention.context.weight[0] for e_i in e]))  # equation 6
    return sum(a_i * h_i for a_i, h_i in zip(a, states, strict=True))  # equations 5 and 8


def representation(name, field, tokens):
    if name in CATEGORY_FIELDS:
        counts = torch.tensor([tokens.count(token) for token in range(TOKENS)], dtype=torch.double)
        return (counts / max(len(tokens), 1) @ field.embedding.weight + field.bias).clamp(min=0)
    words = [normalised(field.norm, field.embedding.weight[token]) for token in tokens]
    return attended(field.attention, words if name == "network" else annotations(field.lstm, words))


def probabilities(classifier, user, hidden):
    encoder = classifier.encoder
    r = torch.cat([representation(name, field, user[name]) for name, field in encoder.fields.items()])  # equation 1
    r = normalised(encoder.norm, r)
    if hidden != "none":
        linear, _, norm, _ = encoder.hidden
        r = linear.weight @ r + linear.bias
        r = normalised(norm, softmax(r) if hidden == "softmax" else r.clamp(min=0))  # equation 2
    return softmax(classifier.head.vectors[:, :-1] @ r + classifier.head.vectors[:, -1])


@pytest.mark.parametrize("name", FUSION_FIELDS)
def test_each_field_is_as_the_paper_has_it(name):
    field, rows = network().encoder.fields[name], [[1, 2, 2, 5], [], [6], [0, 3]]
    found = field(torch.tensor([token for row in rows for token in row]), torch.tensor(list(map(len, rows))))
    assert_close(found, torch.stack([representation(name, field, row) for row in rows]))


@pytest.mark.parametrize("overhead", [(0, 0), (3, 0), (10**6, 0)], ids=["no padding", "some", "all padded"])
@given(st.lists(st.integers(0, 9), min_size=1, max_size=8).filter(any))
def test_padding_changes_no_state_and_no_gradient_of_the_lstm(monkeypatch, overhead, lengths):
    monkeypatch.setattr(recurrent, "CPU_OVERHEAD", overhead)
    bilstm, inputs = recurrent.BiLSTM(3, 2).double(), torch.randn(sum(lengths), 3).double().requires_grad_()
    found = bilstm(inputs, torch.tensor(lengths))
    expected = torch.stack([h for row in inputs.split(lengths) for h in annotations(bilstm, list(row))])
    assert_close(found, expected)
    assert_close(
        *(torch.autograd.grad(own.square().sum(), [inputs, *bilstm.parameters()]) for own in (found, expected))
    )


@pytest.mark.parametrize("hidden", ["softmax", "relu", "none"])
@given(users)
def test_the_whole_network_and_its_loss_whatever_else_is_in_the_batch(hidden, subjects):
    classifier, batch = network(hidden), batch_of(subjects)
    expected = torch.stack([probabilities(classifier, user, hidden) for user in subjects])
    assert_close(classifier.logits(batch).softmax(1), expected)
    assert_close(classifier.logits(batch_of(subjects[::-1])).softmax(1), expected.flip(0))
    y = torch.eye(CLASSES)[batch["label"]]
    assert_close(classifier(batch) * len(subjects), -(y * expected.log()).sum())  # equation 3


@given(users)
def test_every_weight_gets_a_finite_gradient_even_from_empty_fields(subjects):
    classifier = network().train()
    classifier(batch_of(subjects)).backward()
    assert all(weight.grad.isfinite().all() for weight in classifier.parameters())


def test_a_step_reads_nothing_back_from_the_device():
    """Tensors on the meta device have no values, so any wait for one would raise."""
    device = torch.device("meta")
    classifier = network().float().train().to(device)
    batch = batch_of([dict.fromkeys(FUSION_FIELDS, tokens) for tokens in ([1, 2, 3], [], [4])])
    classifier(to_device(batch, device)).backward()
    assert all(weight.grad.is_meta for weight in classifier.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_cpus_answers_and_trains_without_waiting():
    from geo_ray.models.step import Stepper

    classifier, device = network().float(), torch.device("cuda")
    batch = batch_of([dict.fromkeys(FUSION_FIELDS, tokens) for tokens in ([1, 2, 3], [], [4])])
    expected = classifier.logits(batch)
    assert_close(classifier.to(device).logits(to_device(batch, device)).cpu(), expected, atol=0.02, rtol=0.02)
    step = Stepper(classifier, load_config("fusion-wnut").encoder, 10**4)
    first = step(batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [step(batch) for _ in range(300)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses[-20:]).mean() < first


def test_a_column_that_never_varied_in_training_stays_silent():
    norm = BatchNorm(2)
    for drifting in 1.0, 1.25:
        norm(torch.tensor([[drifting, 0.0], [drifting, 2.0]]))
    assert_close(norm.eval()(torch.tensor([[1.5, 1 + 2**0.5]])), torch.tensor([[0.0, 1.0]]))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.2)(torch.ones(333, 301))
    assert dropped.unique().tolist() == [0, 1.25] and dropped.mean() == pytest.approx(1, abs=0.01)


@given(st.integers(1, 300), st.integers(1, 40))
def test_batches_hold_each_row_once(rows, size):
    batches = draw_batches(rows, size, torch.Generator().manual_seed(0), torch.arange(rows) % 7)
    assert sorted(torch.cat(batches).tolist()) == list(range(rows))
    assert 0 < min(map(len, batches)) <= max(map(len, batches)) <= size


def test_batches_are_bucketed_by_length():
    lengths = torch.randperm(4000)
    batches = draw_batches(4000, 50, torch.Generator().manual_seed(0), lengths)
    assert max(lengths[rows].max() - lengths[rows].min() for rows in batches) < 200


@pytest.mark.parametrize(
    ("preset", "sizes", "rule"),
    [("fusion-twitterus", [200, 200, 100, 100, 200], "first"), ("fusion-wnut", [300, 400, 200, 200, 400], "majority")],
)
def test_the_presets_are_table_1(preset, sizes, rule):
    config = load_config(preset)
    encoder = config.encoder
    assert ([getattr(encoder, name) for name in SIZES], config.labels.rule) == (sizes, rule)
    assert (encoder.batch_size, encoder.learning_rate, encoder.epochs, encoder.dropout) == (256, 0.001, 5, 0.2)


def test_the_networks_need_no_more_than_torch():
    script = """
import sys, geo_ray.models.fusion, geo_ray.models.classifier, geo_ray.models.step
assert not {"ray", "gensim", "numba", "polars", "pyarrow"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
