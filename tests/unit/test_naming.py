from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.naming.examples import pick_examples, snippet
from textshoal_core.naming.names import Name, name_clusters
from textshoal_core.naming.terms import terms
from textshoal_core.text.words import Tokeniser

TOKENISER = Tokeniser()


def names_of(*clusters):
    counts = [Counter(t for text in texts for t in terms(text, TOKENISER)) for texts in clusters]
    return name_clusters(dict(enumerate(counts)), dict(enumerate(map(len, clusters))))


def test_phrases_stop_at_punctuation_stop_words_and_masks():
    found = terms("Re: the credit card, top up *** fee", TOKENISER)
    assert found == {"credit", "card", "credit card", "top", "top up", "fee"}


def test_a_chinese_measure_word_starts_no_phrase():
    assert terms("22寸液晶", TOKENISER) == {"液晶"}


def test_a_long_document_gives_a_bounded_number_of_terms():
    assert 0 < len(terms(" ".join(f"w{n}" for n in range(100_000)), TOKENISER)) <= 600


def test_keywords_are_what_sets_a_cluster_apart():
    names = names_of(["a refund for the bike"] * 5, ["the brakes of the bike"] * 5)
    assert names == {0: Name(("refund",), "refund"), 1: Name(("brakes",), "brakes")}


def test_a_phrase_stands_for_its_words():
    names = names_of(["visual studio"] * 4 + ["studio"], ["云计算平台"] * 4)
    assert [name.keywords for name in names.values()] == [("visual studio",), ("云计算平台",)]


@pytest.mark.parametrize(
    "forms",
    [
        ["invoice", "invoices"],
        ["withdrawing", "withdrew"],
        ["web part", "webpart"],
        ["карта", "картой", "карты"],
        ["кошка", "кошек"],
        ["基金", "基金公司"],
    ],
)
def test_forms_of_one_word_make_one_keyword(forms):
    counts = {0: {form: 9 - place for place, form in enumerate(forms)}}
    assert name_clusters(counts, {0: 20})[0].keywords == (forms[0],)


def test_a_cluster_without_terms_is_named_by_its_number():
    assert name_clusters({}, {7: 3}) == {7: Name((), "cluster 7")}


def test_twin_clusters_keep_their_words_and_differ_in_label():
    names = name_clusters({0: {"refund": 4}, 1: {"refund": 4}}, {0: 4, 1: 4})
    assert [name.label for name in names.values()] == ["refund", "refund (2)"]


COUNTS = st.dictionaries(
    st.integers(0, 9),
    st.dictionaries(st.sampled_from(["bike", "red bike", "lock", "fee", "card"]), st.floats(0, 50)),
)


@settings(derandomize=True, deadline=None)
@given(COUNTS, st.floats(0, 50))
def test_labels_differ_from_each_other_and_from_those_taken(counts, size):
    taken = ["Bike", "cluster 3"]
    names = name_clusters(counts, dict.fromkeys(counts, size), taken=taken)
    labels = {name.label for name in names.values()}
    assert len(labels - {"bike", "cluster 3"}) == len(counts)


@settings(derandomize=True, deadline=None)
@given(COUNTS)
def test_naming_one_cluster_gives_the_keywords_of_naming_all(counts):
    sizes = dict.fromkeys(counts, 50)
    for cluster, name in name_clusters(counts, sizes).items():
        alone = name_clusters(counts, sizes, only=[cluster])
        assert {key: value.keywords for key, value in alone.items()} == {cluster: name.keywords}


def test_examples_skip_blanks_and_near_repeats():
    texts = ["My card is lost", "my card is LOST!!", " ", "A thief took my wallet", "Stolen", "x"]
    assert pick_examples(texts) == [0, 3, 4]


def test_a_snippet_is_one_short_masked_line():
    assert snippet("Write to\n ann@x.org\x00 now") == "Write to *** now"
    cut = snippet("word " * 38 + "4111 1111 1111 1111" + " word" * 50)
    assert len(cut) <= 200
    assert cut.endswith("…")
    assert "4111" not in cut
