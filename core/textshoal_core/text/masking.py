"""Takes e-mail addresses and phone and card numbers out of a text."""

import re

# No letters or digits, so it can never become a word, a keyword or a topic.
PLACEHOLDER = "***"

_LETTER = "A-Za-z0-9\u00c0-\u024f\u0400-\u04ff"
_EMAIL = re.compile(
    rf"""(?<![{_LETTER}_.%+-]) (?:mailto:|[A-Za-z]')? [{_LETTER}_.%+-]++ [@＠]
    (?!\dx\.(?:png|jpe?g)) (?:[{_LETTER}_-]{{1,63}}+\.){{1,8}} (?!\d)[{_LETTER}]{{2,24}}""",
    re.VERBOSE,
)

_GAP = r"[ \u00a0.\-\u2010-\u2013]"
_DATE = r"(?:\d\d?[.-]\d\d?[.-](?:19|20)\d\d|(?:19|20)\d\d[.-]\d\d?[.-]\d\d?)(?!\d)"
_NUMBER = re.compile(
    rf"""(?=[\d+(]) (?<![A-Za-z\d_$€£¥₽]) (?<!\d[.-]) (?!{_DATE})
    (?: (?P<certain>
        (?!(?:(?:19|20)\d\d{_GAP}){{3}}) \d{{4}}(?:{_GAP}{{1,2}}\d{{4}}){{3}}(?:{_GAP}\d{{3}})?
      | 3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}                         # American Express, Diners
      | \(?\+[1-9](?:(?:{_GAP}|[()]){{0,3}}\d){{7,14}}                 # international
      | (?:1{_GAP}?)?(?:\(\d{{3}}\){_GAP}?|\d{{3}}(?:{_GAP}|/))\d{{3}}{_GAP}\d{{4}}  # North America
      | (?:[78]{_GAP}?)?\(\d{{3,4}}\){_GAP}?\d{{2,3}}{_GAP}?\d\d{_GAP}?\d\d          # Russia
      | (?:[78]{_GAP}?)?\d{{3}}{_GAP}\d{{3}}{_GAP}\d\d{_GAP}\d\d
      | 8{_GAP}[3489]\d\d{_GAP}\d{{3}}{_GAP}?\d{{4}} | \d{{3}}-\d\d-\d\d
      | 1[3-9]\d{_GAP}\d{{4}}{_GAP}\d{{4}}                           # China
    ) | (?P<unbroken> \d{{10,19}} )
      | (?P<trunk> \(?0[1-9](?:(?:{_GAP}|[)/]){{0,2}}\d){{8,10}} | 00[1-9](?:{_GAP}?\d){{9,13}} )
      | (?P<loose> \(?\d(?:(?:{_GAP}|\)){{0,2}}\d){{6,14}} )
    ) (?!\d|[A-WYZa-wyz_]|[.-]\d)""",
    re.VERBOSE,
)
# Far quicker to find than _NUMBER, which can reach only two characters past it on either side.
_SEVEN_DIGITS = re.compile(r"\d(?:\D{0,3}\d){6,}+")
_SEVEN_ASCII_DIGITS = re.compile(r"[0-9](?:[^0-9]{0,3}[0-9]){6,}+")
_CALLED_A_PHONE = re.compile(
    r"(?:\b(?:(?:tele)?phone|tel|ph|fax|mobile|cell|call|whatsapp|voice|(?:reach|text) me|my number"
    r"|тел|телефон\w*|моб|\w*звоните)\b|电话|手机|致电|传真|热线)"
    r"(?:\W|\b(?:number|no|is|me|us|at|on|back|мне|на|по|номеру?)\b|号码?|是|为)*$",
    re.IGNORECASE,
)
_CALLED_A_CODE = re.compile(
    r"(?:(?:error|code|errno|hresult|order|invoice|\bid|isbn|build|version|ошибк\w|код|заказ\w?"
    r"|错误码?|代码|订单号?)(?:\W|number|no|is)*|\s-|[#=/])$",
    re.IGNORECASE,
)
_UNBROKEN_PHONE = re.compile(
    r"1?[2-9]\d\d[2-9]\d{6}|(?:86)?1[3-9]\d{9}|[78][3489]\d{9}|0[1-9]\d{8,10}"
)
_CUE_REACH = 32


def mask(text: str) -> str:
    """Dates, versions, prices and error codes stay."""
    if "@" in text or "＠" in text:
        text = "\n".join(map(_without_addresses, text.split("\n")))
    kept, position = [], 0
    for digits in (_SEVEN_ASCII_DIGITS if text.isascii() else _SEVEN_DIGITS).finditer(text):
        for match in _NUMBER.finditer(text, max(digits.start() - 2, 0), digits.end() + 2):
            if _is_private(match):
                kept.append(text[position : match.start()])
                position = match.end()
    return PLACEHOLDER.join([*kept, text[position:]]) if kept else text


def _without_addresses(line: str) -> str:
    return _EMAIL.sub(PLACEHOLDER, line) if "@" in line or "＠" in line else line


def _is_private(match: re.Match[str]) -> bool:
    if match["certain"] or (match["unbroken"] and _passes_as_a_card(match[0])):
        return True
    before = match.string[max(0, match.start() - _CUE_REACH) : match.start()]
    if _CALLED_A_PHONE.search(before):
        return True
    if match["loose"] or _CALLED_A_CODE.search(before):
        return False
    # A mistyped card number fails its check digit, and is no less private.
    return bool(match["trunk"] or len(match[0]) == 16 or _UNBROKEN_PHONE.fullmatch(match[0]))


def _passes_as_a_card(number: str) -> bool:
    """Luhn's check. Timestamps, which start with 1, are no issuer's numbers."""
    digits = [int(digit) for digit in reversed(number)]
    doubled = sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return len(digits) >= 13 and 2 <= digits[-1] <= 6 and (sum(digits[::2]) + doubled) % 10 == 0
