import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.arrays import unit_rows
from textshoal_core.errors import TextshoalError
from textshoal_core.features.vectors import formats
from textshoal_core.features.vectors.convert import vectors_folder
from textshoal_core.features.vectors.encoder import MATRIX, VectorsEncoder
from textshoal_core.features.vectors.whitening import Whitening

WORDS = {"cat": [1, 0, 0], "dog": [0, 1, 0], "the": [5, 5, 5], "足": [0, 0, 1], "球": [0, 1, 1]}
GLOVE = "".join(f"{word} {x} {y} {z}\n" for word, (x, y, z) in WORDS.items())


def binary(words, ending=b"\n"):
    rows = [word.encode() + b" " + np.array(row, "<f4").tobytes() for word, row in words.items()]
    return b"%d 3\n" % len(words) + ending.join(rows) + ending


FILES = {
    "glove": GLOVE,
    "word2vec": "5 3\n" + GLOVE,
    "trailing spaces and CRLF": "\ufeff5 3\r\n" + GLOVE.replace("\n", " \r\n"),
    "tabs": GLOVE.replace(" ", "\t"),
    "odd tokens": "  1 2 3\na\u3000b 1 2 3\n\u3000 1 2 3\n. . . 1 2 3\n" + GLOVE,
    "a repeated token": GLOVE + "cat 9 9 9\n",
    "cased": GLOVE.replace("cat", "Cat"),
    "gzip": gzip.compress(GLOVE.encode()),
    "binary": binary(WORDS),
    "binary without line feeds": binary(WORDS, b""),
}


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTSHOAL_CACHE", str(tmp_path / "cache"))

    def convert(content=GLOVE, **options):
        path = tmp_path / "vectors"
        if not path.exists():
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return vectors_folder(path, **options)

    return convert


def assert_encodes(folder, expected):
    vectors = VectorsEncoder(folder).encode(list(expected))
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, unit_rows(np.array([*expected.values()])), atol=1e-6)


@pytest.mark.parametrize("kind", FILES)
def test_every_kind_of_file_gives_the_same_vectors(convert, kind, monkeypatch):
    monkeypatch.setattr(formats, "_BLOCK_BYTES", 20)
    assert_encodes(convert(FILES[kind]), {"The CAT, the cat and a dog": [2, 1, 0]})


def test_an_unknown_chinese_word_falls_back_to_its_characters(convert):
    assert_encodes(convert(), {"足球": [0, 1, 2]})


def test_a_word_of_the_user_dictionary_is_one_token(convert):
    folder = convert(GLOVE + "球猫足 1 0 0\n", user_dict=["球猫足 100"])
    assert_encodes(folder, {"球猫足": [1, 0, 0]})


@pytest.mark.parametrize("oov", ["skip", "unk"])
def test_a_text_with_no_known_content_word_is_a_zero_row(convert, oov):
    assert_encodes(convert(oov=oov), dict.fromkeys(["", "the", "zebra 斑马", "🙂"], (0, 0, 0)))
    assert VectorsEncoder(convert(oov=oov)).encode([]).shape == (0, 3)


def test_unknown_words_are_skipped_or_stand_for_the_files_own_unknown(convert):
    assert_encodes(convert(GLOVE + "<UNK> 0 0 1\n"), {"cat zebra": [1, 0, 0]})
    assert_encodes(convert(oov="unk"), {"cat zebra": [1, 0, 1]})


def test_options_share_one_converted_matrix(convert):
    assert (convert() / MATRIX).samefile(convert(pooling="max") / MATRIX)
    assert_encodes(convert(pooling="max"), {"cat cat dog": [1, 1, 0]})


@pytest.mark.parametrize("pooling", ["mean", "max", "attention"])
def test_a_vector_depends_on_its_whole_text_and_on_nothing_else(convert, pooling):
    rows = np.random.default_rng(0).normal(size=(1200, 3))
    words = {f"word{number}": row for number, row in enumerate(rows)}
    encoder = VectorsEncoder(convert(binary(words), pooling=pooling))
    texts = ["word1 word2", "word3 " * 25_000 + "word4", "word3 " * 25_000 + "word5", "word9"]
    together = encoder.encode(texts)
    assert np.array_equal(together, np.concatenate([encoder.encode([text]) for text in texts]))
    assert not np.array_equal(together[1], together[2])


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 1499))
def test_whitening_evens_out_the_directions_of_running_text(seed, split):
    vectors = np.random.default_rng(seed).normal(3, [1, 2, 4], size=(1500, 3))
    whitening = Whitening(3)
    whitening.add(vectors[:split])
    whitening.add(vectors[split:])
    centre, matrix = whitening.centre_and_matrix()
    weights = 1 / (np.arange(1500) + 2.7)
    covariance = np.cov(((vectors - centre) @ matrix).T, aweights=weights, ddof=0)
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(3), atol=1e-8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 3\ncat 1 0 0\ndog 9:0.022 11:0.5\n", "line 3: '9:0.022' is a sparse entry"),
        ("cat 9:0.022 11:0.5\n", "line 1: '9:0.022' is a sparse entry"),
        (GLOVE + "cow 1 0", "line 6: 'cow' has 2 numbers, not 3"),
        (GLOVE + "cow", "line 6: 'cow' has 0 numbers, not 3"),
        (GLOVE + "cow 0.5 0.1 0.2 0.3\n", "line 6: 'cow' has 4 numbers, not 3"),
        (GLOVE + "cow 1 nan 0\n", "line 6: 'nan' is not a finite number"),
        (binary(WORDS)[:-5], "word 5: the binary vector is cut off"),
        ("5 3\n", "has a header but no word vectors"),
        ("", "does not start with word vectors"),
        (b"\xba\x16\x4f\x2f\x0c", "a fastText .bin model cannot be read"),
    ],
)
def test_a_bad_file_gets_a_message_with_the_place(convert, content, message):
    with pytest.raises(TextshoalError, match=message):
        convert(content)


def test_bad_options_get_a_message(convert, tmp_path):
    with pytest.raises(TextshoalError, match=r"--pooling cls .* Use mean, max or attention"):
        convert(pooling="cls")
    with pytest.raises(TextshoalError, match="absent is not a file"):
        vectors_folder(tmp_path / "absent")
