import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textshoal_core.text import masking
from textshoal_core.text.masking import mask
from textshoal_core.text.words import Tokeniser


@pytest.mark.parametrize(
    "private",
    [
        *["ann.lee+bikes@mail.example.co.uk", "иван@почта.рф", "o'neil@x.org"],
        *["4111 1111 1111 1111", "4111-1111-1111-1112", "4111111111111111", "3782 822463 10005"],
        *["378282246310005", "6212345678901234569", "1234567812345678"],
        *["+1 (415) 555-0100", "(415) 555-0100", "415.555.0100", "4155550100", "1-800-555-0100"],
        *["+44 20 7946 0958", "020 7946 0958", "07700 900123", "06 12 34 56 78", "030/12345678"],
        *["+7 912 345-67-89", "8 (912) 345-67-89", "89123456789", "8-800-555-35-35"],
        *["13812345678", "138 1234 5678", "010-12345678", "+8613812345678"],
    ],
)
def test_addresses_and_phone_and_card_numbers_are_masked(private):
    assert mask(f"Use {private}, please.") == "Use ***, please."
    assert mask(f"请用{private}谢谢") == "请用***谢谢"


@pytest.mark.parametrize(
    "text",
    [
        *["2027-01-04 10:30:00", "04.01.2027 10:30", "01-02-2027 1030", "2019 2020 2021 2022"],
        *["10.0.19041.1234", "192.168.100.200", "react@18.2.0", "logo@2x.png", "20270104"],
        *["$1,234,567.89", "1 250 000 руб", "€12500000", "from 1000-2000", "3.14159265358979"],
        *["0x80070005", "error -2147467259", "error code 3221225477", "ORA-12154", "KB5034441"],
        *["order #4155550100", "at 1798761600000", "ISBN 978-0-306-40615-7", "CVE-2021-44228"],
    ],
)
def test_dates_versions_prices_and_codes_survive(text):
    assert mask(text) == text


def test_a_short_number_is_masked_when_it_is_called_a_phone():
    assert mask("Call me on 555-0100. Тел.: 1234567") == "Call me on ***. Тел.: ***"


def test_numbers_side_by_side_are_told_apart():
    assert mask("4111 1111 1111 1111 12/29") == "*** 12/29"
    assert mask("2027-01-04 415-555-0100 415-555-0101") == "2027-01-04 *** ***"


def test_the_placeholder_is_no_word():
    assert Tokeniser().words(mask("ann@x.org or 415-555-0100")) == ["or"]


@settings(derandomize=True, deadline=None)
@given(st.from_regex(r"[3-6][0-9]{3}([ -]?)[0-9]{4}\1[0-9]{4}\1[0-9]{4}", fullmatch=True))
def test_no_digit_of_a_card_number_is_left(number):
    assert mask(f"card {number}.") == "card ***."


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(st.sampled_from([*" -.()+/a\né", "0", "1", "415", "5550", "tel "]), min_size=8).map(
        "".join
    )
)
def test_looking_only_near_digits_misses_no_number(text):
    everywhere = masking._NUMBER.sub(lambda n: "***" if masking._is_private(n) else n[0], text)
    assert mask(text) == everywhere
