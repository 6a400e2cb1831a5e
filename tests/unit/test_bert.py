"""The encoder, on a BERT small enough to build here, beside the same maths in NumPy."""

import json
import shutil

import numpy as np
import onnx
import pytest
from hypothesis import given, settings, strategies
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from textshoal_core.errors import TextshoalError
from textshoal_core.features.bert.convert import bert_folder
from textshoal_core.features.bert.encoder import BertEncoder
from textshoal_core.features.bert.fused import product_file
from textshoal_core.features.bert.graph import bert_graph
from textshoal_core.features.bert.session import open_session
from textshoal_core.features.bert.weights import BertWeights
from textshoal_core.features.bert.windows import split_windows
from textshoal_core.features.pooling import pool

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "red", "green", "bike", "bell", "lock"]
WIDTH, HEADS = 32, 2
CONFIG = {"model_type": "bert", "hidden_size": WIDTH, "num_hidden_layers": 1}
CONFIG |= {"num_attention_heads": HEADS, "max_position_embeddings": 10}
LAYER = "encoder.layer.0."
DENSE = ["attention.self.query", "attention.self.key", "attention.self.value"]
DENSE += ["attention.output.dense", "intermediate.dense", "output.dense"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("bert"), np.random.default_rng(0)
    shapes = {
        f"embeddings.{name}_embeddings.weight": (10, WIDTH)
        for name in ("word", "position", "token_type")
    }
    shapes |= {f"{LAYER}{name}.weight": (WIDTH, WIDTH) for name in DENSE}
    shapes |= {f"{LAYER}{name}.bias": WIDTH for name in DENSE}
    for name in ("embeddings", f"{LAYER}attention.output", f"{LAYER}output"):
        shapes |= {f"{name}.LayerNorm.weight": WIDTH, f"{name}.LayerNorm.bias": WIDTH}
    weights = {
        name: random.normal(name.endswith("Norm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    pieces = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    pieces |= {"max_input_chars_per_word": 100, "vocab": {w: i for i, w in enumerate(WORDS)}}
    tokenizer = {"version": "1.0", "added_tokens": [], "model": pieces}
    tokenizer["pre_tokenizer"] = {"type": "BertPreTokenizer"}
    tokenizer["decoder"] = {"type": "WordPiece", "prefix": "##", "cleanup": True}
    tokenizer["post_processor"] = {
        "type": "BertProcessing",
        "sep": ["[SEP]", 3],
        "cls": ["[CLS]", 2],
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTSHOAL_CACHE", str(tmp_path / "cache"))


def encode(folder, texts, **options):
    return BertEncoder(bert_folder(str(folder), **options)).encode(texts)


def reference(folder, text):
    w, ids = load_file(folder / "model.safetensors"), [2, *map(WORDS.index, text.split()), 3]

    def dense(x, name):
        return x @ w[f"{LAYER}{name}.weight"].T + w[f"{LAYER}{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return standard * w[f"{name}.LayerNorm.weight"] + w[f"{name}.LayerNorm.bias"]

    word, position, kind = (
        w[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
    )
    x = norm(word[ids] + position[: len(ids)] + kind[0], "embeddings")
    q, k, v = (dense(x, name).reshape(len(ids), HEADS, -1).swapaxes(0, 1) for name in DENSE[:3])
    attended = softmax(q @ k.swapaxes(1, 2) / np.sqrt(WIDTH / HEADS), axis=-1) @ v
    x = norm(
        x + dense(attended.swapaxes(0, 1).reshape(x.shape), DENSE[3]), f"{LAYER}attention.output"
    )
    inner = dense(x, DENSE[4])
    return norm(x + dense(inner * (1 + erf(inner / 2**0.5)) / 2, DENSE[5]), f"{LAYER}output")


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.99999), ("int8", 0.999)])
@pytest.mark.parametrize("pooling", ["mean", "max", "cls"])
def test_the_encoder_computes_bert(model, precision, least, pooling):
    tokens = reference(model, "a red bike bell")
    expected = {"mean": tokens.mean(axis=0), "max": tokens.max(axis=0), "cls": tokens[0]}[pooling]
    [vector] = encode(model, ["a red bike bell"], precision=precision, pooling=pooling)

    assert vector @ expected / np.linalg.norm(expected) > least


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_a_vector_is_the_same_bits_in_any_batch(model, precision):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS[4:], random.integers(1, 20))) for _ in range(200)]
    encoder = BertEncoder(bert_folder(str(model), precision))

    assert np.array_equal(encoder.encode(texts), [encoder.encode([text])[0] for text in texts])


def test_an_int8_product_is_exact_for_the_largest_activations(model):
    file = product_file(bert_folder(str(model)), 0)
    weights = onnx.numpy_helper.to_array(onnx.load(file).graph.initializer[0])
    codes = 255 * np.random.default_rng(0).integers(2, size=(64, WIDTH), dtype=np.uint8)

    [sums] = open_session(file).run(None, {"codes": codes})
    assert np.array_equal(sums, codes.astype(int) @ weights)


def test_long_texts_that_differ_only_at_the_end_get_different_vectors(model):
    first, second = encode(
        model, ["red bike " * 500 + end for end in ("bell", "lock")], max_tokens=32
    )

    assert not np.array_equal(first, second)


def test_text_in_a_script_that_the_model_cannot_read_has_no_features(model):
    assert not encode(model, ["красный велосипед", "红色自行车 a", "👍", ""]).any()


def test_pooling_follows_the_models_own_configuration(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')

    assert np.array_equal(encode(folder, ["bike"]), encode(model, ["bike"], pooling="cls"))


def test_heads_that_do_not_divide_the_width_are_refused(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(CONFIG | {"num_attention_heads": 5}))

    with pytest.raises(TextshoalError, match="5 attention heads, which do not divide"):
        encode(folder, ["bike"])


def test_another_architecture_runs_from_its_onnx_file_or_is_refused(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(CONFIG | {"model_type": "mpnet"}))
    with pytest.raises(TextshoalError, match=r"architecture: mpnet.*an ONNX file"):
        encode(folder, ["bike"])
    weights = BertWeights(CONFIG, load_file(folder / "model.safetensors"))
    onnx.save(bert_graph(weights), folder / "model.onnx")

    assert encode(folder, ["red bike"])[0] @ encode(model, ["red bike"])[0] > 0.999


@settings(derandomize=True)
@given(strategies.integers(0, 60), strategies.integers(1, 10), strategies.integers(0, 30))
def test_windows_fit_the_model_and_the_limit_and_keep_the_order(length, window, more):
    read = split_windows(list(range(length)), window, window + more)
    flat = [token for each in read for token in each]

    assert all(0 < len(each) <= window for each in read)
    assert flat == sorted(set(flat))
    assert len(flat) == min(length, window + more)


@settings(derandomize=True)
@given(
    strategies.lists(strategies.integers(0, 5), min_size=1, max_size=6),
    strategies.sampled_from(["mean", "max", "cls", "attention"]),
)
def test_a_pooled_row_depends_on_its_own_tokens_and_lies_among_them(lengths, pooling):
    tokens = np.random.default_rng(0).normal(size=(sum(lengths), 4)).astype(np.float32)
    pooled = pool(tokens, np.array(lengths), pooling)

    for row, own in zip(pooled, np.split(tokens, np.cumsum(lengths)[:-1]), strict=True):
        assert np.array_equal(row, pool(own, np.array([len(own)]), pooling)[0])
        assert (np.abs(row) <= np.abs(own).max(axis=0, initial=0) + 1e-6).all()
