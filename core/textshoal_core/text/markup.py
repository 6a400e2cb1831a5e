"""Removes HTML that formats a text, and keeps tags that the text talks about."""

import html
import re
from collections import defaultdict

from textshoal_core.text.stop_words import word_set

_BLOCKS = word_set("""
    address article aside blockquote body br center dd div dl dt footer form h1 h2 h3 h4 h5 h6
    header hr html li main nav ol p pre section table tbody tfoot thead tr ul
""")
_INLINE = word_set("a abbr b big cite code em font i mark s small span strike strong sub sup tt u")
_HIDDEN = word_set("head script style title xml")
_NEVER_CLOSED = word_set("br hr img meta link input col wbr p li td th tr dd dt html body")
_KNOWN = _BLOCKS | _INLINE | _HIDDEN | _NEVER_CLOSED

_TAG = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9:-]{0,30}+)((?:\s[^<>]*+)?/?)>")
_DECLARATION = re.compile(
    r"<!--(?:(?!<!--|-->).)*+-->|<(?:!doctype|\?xml|!\[)[^<>]*+>", re.I | re.S
)
_ENTITY = re.compile(r"&(?:amp;)?(#?\w{1,31};)", re.ASCII)
# Feeds that strip ampersands leave "it #39;s".
_BROKEN_ENTITY = re.compile(r" (#(?:3[4689]|1[345]\d|82\d\d);|quot;|amp;)")


def without_markup(text: str) -> str:
    """Block elements become lines, and a blockquote becomes lines that start with `>`."""
    stripped = _without_tags(text)
    if ";" not in stripped:
        return stripped
    may_be_broken = any(map(stripped.__contains__, ("#", "quot;", "amp;")))
    plain = _BROKEN_ENTITY.sub(r"&\1", stripped) if may_be_broken else stripped
    plain = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), plain).replace("\xa0", " ")
    # Inside real HTML an escaped tag is content; with none around it, it is escaped formatting.
    return _without_tags(plain) if stripped == text != plain else plain


def _without_tags(text: str) -> str:
    if "<" not in text:
        return text
    opens_with_a_tag = text.lstrip().startswith("<")
    if "</" in text or (opens_with_a_tag and text.rstrip().endswith(">")):
        text = _DECLARATION.sub("", text)
    tags = list(_TAG.finditer(text))
    partners = _pair_up(tags)
    is_page = bool(partners) or opens_with_a_tag
    pieces, position, hidden_until, quote_depth = [], 0, -1, 0
    for index, tag in enumerate(tags):
        name = tag[2].lower()
        if index not in partners and not _formats_alone(tag, is_page and len(tags) > 1):
            continue
        if index > hidden_until:
            pieces.append(_quoted(text[position : tag.start()], quote_depth))
            if name == "blockquote" and index in partners:
                quote_depth += -1 if tag[1] else 1
            if name in _HIDDEN:
                hidden_until = partners.get(index, -1)
            gap = "\n" if name in _BLOCKS else "" if name in _INLINE else " "
            pieces.append(_quoted(gap, quote_depth))
        position = tag.end()
    return "".join([*pieces, text[position:]])


def _pair_up(tags: list[re.Match[str]]) -> dict[int, int]:
    """The index of each opening tag's closing tag, and the reverse."""
    partners: dict[int, int] = {}
    unclosed: defaultdict[str, list[int]] = defaultdict(list)
    for index, tag in enumerate(tags):
        name = tag[2].lower()
        if not tag[1]:
            unclosed[name].append(index)
        elif unclosed[name]:
            opening = unclosed[name].pop()
            partners[opening], partners[index] = index, opening
    # XML alone is somebody's content, such as a configuration file.
    return partners if any(tags[index][2].lower() in _KNOWN for index in partners) else {}


def _formats_alone(tag: re.Match[str], in_page: bool) -> bool:
    name = tag[2].lower()
    if name not in _KNOWN:
        return in_page and "=" in tag[3]
    before = tag.string[max(0, tag.start() - 1) : tag.start()]
    after = tag.string[tag.end() : tag.end() + 1]
    stands_as_a_word = before in ("", " ", "`", '"', "(") and after in set(' `"?.,)')
    if name == "br":
        return in_page or not stands_as_a_word or tag.string.startswith("<", tag.end() + 1)
    if in_page and (tag[1] or "=" in tag[3]):
        return True
    if name == "img" and "src=" in tag[3].lower():
        return True
    return in_page and name in _NEVER_CLOSED and not stands_as_a_word


def _quoted(text: str, depth: int) -> str:
    return text.replace("\n", "\n> ") if depth else text
