import pickle

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.clustering.terms import terms_of
from textshoal_core.errors import TextshoalError
from textshoal_core.text.words import Tokeniser

PLAIN = Tokeniser()


def test_words_are_split_as_word_vector_files_spell_them():
    words = PLAIN.words("John’s U.S. e-mail: 3.5 well-known ends.Next")
    assert words == ["john", "'s", "u.s.", "e-mail", "3.5", "well", "known", "ends", "next"]


@pytest.mark.parametrize("name", ["c++", "c#", ".net", "asp.net", "node.js", "mod_rewrite", "at&t"])
def test_technical_names_stay_whole(name):
    assert PLAIN.content_words(f"Is it {name.upper()}?") == [name]
    assert PLAIN.content_words(f"用{name}的") == [name]


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("I can't see the 2 invoices at https://x.org/a/b, thanks", "invoices"),
        ("Подскажите, где мои деньги?", "деньги"),
        ("我们的订单在哪里", "订单"),
        ("Die Karte ist nicht da und war teuer", "karte teuer"),
        ("Je ne trouve pas mon colis", "trouve colis"),
        ("No puedo pagar con la tarjeta", "pagar tarjeta"),
        ("the of 42 🙂 ❤️", ""),
    ],
)
def test_content_words_leave_out_grammar_links_and_numbers(text, content):
    assert PLAIN.content_words(text) == content.split()


def test_no_stop_list_eats_a_topic():
    topics = "web computer test help home system bill fire war die car son hat door os ai mit"
    assert PLAIN.content_words(topics) == topics.split()


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("\ufeff潮汐簇云 1 nz", "潮汐簇云"),
        ("潮汐簇云 nz", "潮汐簇云"),
        ("Shoal Pro认证 2000", "shoal pro认证"),
        ("5G套餐", "5g套餐"),
        ("machine learning", "machine learning"),
    ],
)
def test_a_word_of_the_user_dictionary_is_one_token_there_only(line, word):
    text = f"我想了解{word.upper()}的价格"
    assert word in Tokeniser([line, ""]).words(text)
    assert word not in PLAIN.words(text)


def test_a_dictionary_entry_does_not_cut_into_a_longer_word():
    assert Tokeniser(["cat 3"]).words("concatenate cats cat") == ["concatenate", "cats", "cat"]


@pytest.mark.parametrize("line", ["云计算 5.5", "云计算 -3 n", "云计算 5 n extra", "42", "!!! 3"])
def test_a_malformed_dictionary_line_is_named(line):
    with pytest.raises(TextshoalError) as error:
        Tokeniser(["好用 3", "", line])
    assert f"Line 3 of the user dictionary is {line!r}. Expected a word" in str(error.value)


def test_a_used_tokeniser_pickles_as_its_dictionary_lines():
    tokeniser = Tokeniser(["潮汐簇云 1 nz"])
    words = tokeniser.words("潮汐簇云很好")
    packed = pickle.dumps(tokeniser)
    assert len(packed) < 200
    assert pickle.loads(packed).words("潮汐簇云很好") == words


@settings(derandomize=True, deadline=None)
@given(st.text("abcnet019 .,'+#&_-\n"))
def test_the_ascii_path_agrees_with_the_general_one(text):
    assert PLAIN.words(f"{text} é") == [*PLAIN.words(text), "é"]


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_content_words_are_words(text):
    assert set(PLAIN.content_words(text)) <= set(PLAIN.words(text))


PIECES = [
    *"abnt019 .,;:!?'’\"()[]<>*$`+#&_-\n\té中文",
    "u.s.",
    ".net",
    "der ",
    "und ",
    "die ",
    "www.",
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=5))
def test_many_texts_at_once_have_the_words_that_each_has_alone(texts):
    for tokeniser in (PLAIN, Tokeniser(["a b"])):
        assert list(tokeniser.words_of(texts)) == list(map(tokeniser.words, texts))
        assert list(tokeniser.content_words_of(texts)) == list(map(tokeniser.content_words, texts))


def test_a_words_terms_are_itself_and_its_parts():
    assert list(terms_of(pa.array(["c", "кошка", "云计算"]))) == [
        ["<c>"],
        ["<кошка>", "<кош", "кошк", "ошка", "шка>"],
        ["<云计算>", "云", "计", "算"],
    ]
