"""Our encoder: its rate, its cosine to sentence-transformers, and what --max-tokens buys.

python -m benchmarks.encoder --data FOLDER
"""

import argparse
import itertools
import json
import subprocess
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import normalized_mutual_info_score as nmi

from benchmarks.corpora import distinct_texts, embeddings, load_corpus
from benchmarks.harness import print_table, timed
from benchmarks.quality_methods import Documents, textshoal
from textshoal_core.features.bert.convert import bert_folder
from textshoal_core.features.bert.encoder import BertEncoder
from textshoal_core.features.bert.fused import product_file
from textshoal_core.features.bert.session import open_session
from textshoal_core.features.bert.source import ENGLISH_MODEL, MULTILINGUAL_MODEL, find_model
from textshoal_core.features.bert.windows import Windower
from textshoal_core.text.cleaning import clean

# Each of ours, with the model that sentence-transformers loads for it.
MODELS = {name: name for name in (ENGLISH_MODEL, MULTILINGUAL_MODEL, "intfloat/e5-small-v2")}
MODELS["google-bert/bert-base-uncased"] = "google-bert/bert-base-uncased"
ONNX_ONLY = "Xenova/all-MiniLM-L6-v2"
MODELS[ONNX_ONLY] = ENGLISH_MODEL
_THEIRS = """
import json, sys
from sentence_transformers import SentenceTransformer
models, texts = json.load(sys.stdin)
encode = lambda name: SentenceTransformer(name).encode(texts, normalize_embeddings=True)
print(json.dumps({name: encode(name).tolist() for name in set(models)}))
"""


def print_fidelity(data, python):
    sets = ("agnews-test", "stackoverflow", "banking77-test")
    texts = [text[:300] for name in sets for text in load_corpus(data, name).texts[::40][:30]]
    task = json.dumps([list(MODELS.values()), texts])
    theirs = json.loads(subprocess.check_output([python, "-c", _THEIRS], input=task, text=True))
    rows = []
    for name, their_name in MODELS.items():
        ours = (BertEncoder(bert_folder(name, each)).encode(texts) for each in ("int8", "fp32"))
        cosines = ((vectors * theirs[their_name]).sum(axis=1).mean() for vectors in ours)
        rows.append([name, *(f"{cosine:.5f}" for cosine in cosines)])
    print_table(["Mean cosine to sentence-transformers", "int8", "fp32"], rows)


def best_matrix_rate(folder):
    """Multiply-adds a second of ONNX Runtime's int8 product alone, at its best size."""
    rates = []
    for number, tokens in itertools.product(range(4), (96, 192, 384, 768)):
        product = open_session(product_file(folder, number))
        codes = np.ones((tokens, product.get_inputs()[0].shape[1]), dtype=np.uint8)
        run = partial(product.run, None, {"codes": codes})
        rates.append(codes.shape[1] * run()[0].size / min(timeit.repeat(run, number=1, repeat=200)))
    return max(rates)


def print_rates(data):
    folder, rows = bert_folder(ENGLISH_MODEL, max_tokens=256), []
    best, config = best_matrix_rate(folder), find_model(ENGLISH_MODEL).config
    width, inner = config["hidden_size"], config["intermediate_size"]
    products = config["num_hidden_layers"] * (4 * width**2 + 2 * width * inner)
    encoders = BertEncoder(folder), BertEncoder(bert_folder(ONNX_ONLY, max_tokens=256))
    windower = Windower(folder)
    for name, count in (("stackoverflow", 4000), ("agnews-test", 1000), ("20ng-test", 300)):
        texts = [clean(text) for text in distinct_texts(data, name)[:count]]
        tokens = sum(len(window) for text in texts for window in windower.token_ids(text))
        encoders[0].encode(["warm"])
        ours, graph = (tokens / timed(encoder.encode, texts) for encoder in encoders)
        share = f"{ours * products / best:.0%}"
        rows.append([name, round(tokens / count), f"{ours:,.0f}", share, f"{graph:,.0f}"])
    header = ["One core", "Tokens a text", "Tokens a second", f"Of {best / 1e9:.0f} GMAC/s"]
    print_table([*header, "The published graph in int8"], rows)


def print_token_limits(data):
    corpus, rows = load_corpus(data, "20ng-test"), []
    texts = np.array([clean(text) for text in corpus.texts], dtype=object)
    for limit in (128, 256, 512, 1024):
        windower = Windower(bert_folder(ENGLISH_MODEL, max_tokens=limit))
        cost = np.mean([sum(map(len, windower.token_ids(text))) for text in texts])
        vectors = embeddings(list(texts), ENGLISH_MODEL, max_tokens=limit)
        documents, found = Documents(texts, vectors, corpus.labels, "english"), []
        for seed in range(3):
            train, test = documents.split(seed)
            found.append(nmi(test.labels, textshoal(train, test, 20, seed)[0].nearest))
        rows.append([limit, f"{np.mean(found):.3f}", f"{cost:.0f}"])
    print_table(["--max-tokens, on 20ng-test", "NMI", "Tokens read of a document"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--peers-python", type=Path, default=Path(".venv-peers/bin/python"))
    parts = ["rate", "fidelity", "token-limits"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    if "rate" in options.parts:
        print_rates(options.data)
    if "fidelity" in options.parts:
        print_fidelity(options.data, options.peers_python)
    if "token-limits" in options.parts:
        print_token_limits(options.data)
