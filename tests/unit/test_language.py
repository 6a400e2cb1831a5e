import pytest

from textshoal_core.text.language import non_english_share

ENGLISH = ["My card was charged twice.", "svn merge trunk", "Café menu in Zürich is not loading"]
OTHERS = [
    "iPhone 无法登录",
    "Где мой заказ?",
    "Ich kann mich nicht anmelden",
    "Je veux annuler mon abonnement",
    "Quiero cancelar mi cuenta",
]


def test_english_with_names_and_jargon_is_english():
    assert non_english_share(ENGLISH) == 0


def test_every_other_language_counts():
    assert non_english_share(ENGLISH * 15 + OTHERS) == pytest.approx(0.1)


def test_texts_without_letters_count_for_nothing():
    assert non_english_share([]) == non_english_share(["", "42", "🙂"]) == 0


def test_a_sorted_corpus_is_sampled_throughout():
    share = non_english_share(["paid twice"] * 9700 + ["订单"] * 300)
    assert share == pytest.approx(0.03, abs=0.006)
