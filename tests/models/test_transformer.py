import pytest
import torch
from transformers import AutoConfig, AutoModel, BertForSequenceClassification

from geo_ray.config import KEYS, START, VECTOR, load_config
from geo_ray.models.batch import to_device
from geo_ray.models.classifier import Classifier
from geo_ray.models.step import Stepper, by_rate
from geo_ray.models.transformer import TransformerEncoder

SIZES = {"vocab_size": 50, "hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32, "pad_token_id": 0}
LENGTHS = [5, 19, 8, 3, 30]


def encoder_of(architecture="bert", entity_width=None, layers=12, **settings):
    config = load_config("bert", settings={"encoder": {"mixed_precision": False, **settings}}).encoder
    shape = AutoConfig.for_model(architecture, num_hidden_layers=layers, initializer_range=0.2, **SIZES)
    torch.manual_seed(0)
    encoder = TransformerEncoder(config, shape, entity_width)
    encoder.body.load_state_dict(AutoModel.from_config(shape).state_dict())
    return encoder


def classifier_of(encoder):
    return Classifier(encoder.config, encoder, torch.arange(3)[:, None], torch.eye(3))


def batch_of(rows=range(5), entity_width=None):
    sequences = [torch.randint(2, 50, (LENGTHS[row],), generator=torch.Generator().manual_seed(row)) for row in rows]
    for tokens in sequences if entity_width else ():
        tokens[1:3] = torch.tensor([START, VECTOR])
    return {
        "tokens": torch.cat(sequences),
        "tokens.lengths": torch.tensor([len(tokens) for tokens in sequences]),
        "types": torch.cat([torch.arange(len(tokens)) > 3 for tokens in sequences]).to(torch.int8),
        "vectors": torch.ones(len(sequences) * (entity_width or 0)),
        "label": torch.tensor(list(rows)) % 3,
        KEYS: torch.tensor(list(rows)),
    }


def trained(encoder, steps=3, entity_width=None, device="cpu"):
    classifier = classifier_of(encoder).to(device)
    step = Stepper(classifier, encoder.config, 32)
    return [step(batch_of(entity_width=entity_width)).item() for _ in range(steps)]


def test_the_plain_model_is_bert_for_sequence_classification():
    encoder = encoder_of().eval()
    classifier, theirs = classifier_of(encoder), BertForSequenceClassification(encoder.body.config).eval()
    theirs.bert.load_state_dict(encoder.body.state_dict())
    head = classifier.head.flattened()
    theirs.classifier.weight.data, theirs.classifier.bias.data = head[:-1].T, head[-1]
    one_by_one = [batch_of([row]) for row in range(5)]
    expected = [theirs(own["tokens"][None], token_type_ids=own["types"][None].long()).logits for own in one_by_one]
    torch.testing.assert_close(classifier.logits(batch_of()), torch.cat(expected), atol=1e-4, rtol=1e-4)


def test_the_learning_rates_are_those_of_table_7():
    classifier = classifier_of(encoder_of(entity_width=4))
    rate_of = {weight: group["lr"] for group in by_rate(classifier, 5e-5) for weight in group["params"]}
    layers = classifier.encoder.body.encoder.layer
    assert [{rate_of.get(own) for own in layer.parameters()} for layer in layers] == [
        *[{None}] * 8,
        *({rate} for rate in (5e-6, 1e-5, 2e-5, 5e-5)),
    ]
    assert rate_of[classifier.head.vectors] == rate_of[classifier.encoder.projection] == 5e-5


@pytest.mark.parametrize("entity_width", [None, 4])
def test_frozen_layers_do_not_move_and_the_rest_does(entity_width):
    encoder = encoder_of(entity_width=entity_width, weight_decay=0)
    before = {name: weight.clone() for name, weight in encoder.named_parameters()}
    trained(encoder, entity_width=entity_width)
    moved = {name for name, weight in encoder.named_parameters() if not torch.equal(weight, before[name])}
    parts = {".".join(name.split(".")[: 4 if ".layer." in name else 2]) for name in moved}
    assert parts == {
        *(f"body.encoder.layer.{number}" for number in range(8, 12)),
        "body.pooler",
        *(["markers", "projection"] if entity_width else []),
    }


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "electra", "mpnet", "modernbert", "albert"])
def test_remembering_the_frozen_layers_changes_no_loss(architecture):
    losses = [trained(encoder_of(architecture, layers=6, cache_megabytes=size)) for size in (0, 1)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "entity_width", "passes"), [({}, None, 0), ({"cache_megabytes": 0}, None, 2), ({}, 4, 2)]
)
def test_frozen_layers_run_again_only_where_they_must(settings, entity_width, passes):
    encoder, calls = encoder_of(entity_width=entity_width, **settings), []
    trained(encoder, 1, entity_width)
    encoder.body.encoder.layer[0].register_forward_hook(lambda *_: calls.append(1))
    trained(encoder, 2, entity_width)
    assert len(calls) == passes


def test_a_post_scores_the_same_in_any_batch():
    encoder = encoder_of().eval()
    together = encoder(batch_of([4, 0, 2, 3, 1]))
    torch.testing.assert_close(together, torch.cat([encoder(batch_of([row])) for row in (4, 0, 2, 3, 1)]))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("entity_width", [None, 4])
def test_on_a_gpu_it_learns_and_scores_as_on_a_cpu(entity_width):
    encoder = encoder_of(entity_width=entity_width, mixed_precision=True, learning_rate=0.02, anneal=False)
    losses = trained(encoder, 30, entity_width, "cuda")
    assert losses[-1] < losses[0]
    batch = batch_of(entity_width=entity_width)
    on_gpu = encoder.eval()(to_device(batch, torch.device("cuda"))).cpu()
    torch.testing.assert_close(on_gpu, encoder.cpu()(batch), atol=1e-3, rtol=1e-3)
