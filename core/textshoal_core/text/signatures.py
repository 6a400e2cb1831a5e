"""Removes sign-offs, signatures and mail footers, and nothing that reads like a message."""

import re
from itertools import compress, filterfalse, pairwise

from textshoal_core.text.dictionary import ALL_HAN
from textshoal_core.text.masking import PLACEHOLDER
from textshoal_core.text.stop_words import word_set

# For lines in lower case, which is several times quicker than ignoring case.
_SIGN_OFF = re.compile(
    r"\s*(?:(?:(?:thanks|thank you) (?:and|&) )?(?:with )?(?:best|kind|kindest|warm|warmest)? ?"
    r"(?:regards|wishes)|(?:many )?(?:thanks|thank you)(?: in advance| again| a lot| very much)?"
    r"|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|cheers|(?:all the )?best|yours|thx|br"
    r"|с уважением|с наилучшими пожеланиями|(?:заранее )?(?:спасибо|благодарю)|всего доброго"
    r"|此致(?:敬礼)?|敬礼|祝好|谢谢您?|多谢|顺祝商祺|顺颂商祺|mit freundlichen grüßen|viele grüße"
    r"|cordialement|saludos|atentamente)(?:[,.!，。！]++\s*(?P<name>.{0,40}))?$"
)
_DEVICE = re.compile(
    r"(?:^|(?<=[.!?。！？]))\s?(?:"
    r"(?:sent (?:from|via|with) (?:my )?|get (?=outlook)|отправлено (?:с|из) (?:моего )?)"
    r"(?:iphone|ipad|android|samsung|galaxy|blackberry|huawei|outlook for|(?:yahoo |proton ?)?mail"
    r"|(?:mobile |smart)?phone|mobile|мобильной|почты|устройства)"
    r"(?: (?!but|and|и )[\w.]{1,12}){0,3}"
    r"|(?:发自|来自)我的 ?(?:iphone|ipad|\w{0,4}手机)|从我的 ?\w{2,8} ?发送)\.?$",
    re.I,
)
_DISCLAIMER = re.compile(
    r"\W{0,4}(?:(?:confidentiality notice|disclaimer|免责声明|保密声明)\s?[:：]"
    r"|(?:this (?:e-?mail|message|communication)|the information (?:contained )?in this)"
    r".{0,100}(?:confidential|privileged|intended (?:only|solely))"
    r"|please consider the environment before|本邮件.{0,30}(?:保密|机密)"
    r"|(?:это|данное|настоящее) (?:электронное )?(?:сообщение|письмо).{0,100}конфиденциальн)",
    re.I,
)
# Far quicker to rule out than the two patterns above, each of which needs one of these.
_DEVICE_CUES = ("sent from ", "sent via ", "sent with ", "get outlook", "отправлено", "我的")
_DISCLAIMER_CUES = (
    *("confidential", "disclaimer", "privileged", "intended ", "environment before"),
    *("声明", "保密", "机密", "конфиденциальн"),
)
_RULER = re.compile(r"[\W_]{4,}")
_COLUMN_GAP = re.compile(r"\t|   | \| ")
_AFTER_A_NAME = re.compile(r"[,|(<]")
_WORD = re.compile(r"[^\W\d_]+")
_LINK = re.compile(r"(?:https?://|www\.)\S+")
_PROSE = word_set("""
    i my me we you your it is are was were has have not no can cannot please why how still error
    failed broken urgent help ps я мне меня мой моя мы не нет как почему пожалуйста ошибка
""")
_CHINESE_PROSE = re.compile(r"[。？！，我你您吗了不没请]|无法|失败|错误|问题|怎么|退款")
_CHINESE_NAME = re.compile(r".{2,3}|.{0,20}(?:公司|集团|部|经理|团队|中心|先生|女士|敬上)")
# What follows "Hi team," or "Please add:" is the message, however much it looks like a name.
_INTRODUCES = (",", ":", "，", "：")
_MOST_LINES = 12


def without_device_note(line: str) -> str:
    note = _has_any(line, _DEVICE_CUES) and _DEVICE.search(line, max(0, len(line) - 70))
    return line[: note.start()] if note else line


def _has_any(text: str, cues: tuple[str, ...]) -> bool:
    return any(map(text.lower().__contains__, cues))


def without_signature(message: str) -> str:
    """`message` is masked already, so a placeholder marks contact details."""
    lines = message.split("\n")
    if _has_any(message, _DEVICE_CUES + _DISCLAIMER_CUES):
        lines = _without_footers(lines)
    # The first line is never a signature, whatever it says.
    last = list(compress(range(len(lines)), map(str.strip, lines)))[-_MOST_LINES - 2 :]
    stripped = [lines[index].strip() for index in last]
    for place, (before, start) in enumerate(pairwise(last), 1):
        line = lines[start]
        if lines[before].endswith(_INTRODUCES) and not (
            _SIGN_OFF.match(line.lower()) or line == "--"
        ):
            continue
        length = _signature_length(line, stripped[place + 1 :], after_a_gap=not lines[start - 1])
        if length is not None:
            lines = lines[:start] + lines[last[place + length] + 1 :]
            break
    return "\n".join(filterfalse(_RULER.fullmatch, lines))


def _without_footers(lines: list[str]) -> list[str]:
    kept: list[str] = []
    in_disclaimer = False
    for line in lines:
        in_disclaimer = bool(line) and (in_disclaimer or bool(kept and _DISCLAIMER.match(line)))
        if not in_disclaimer:
            kept.append(without_device_note(line))
    return kept


def _signature_length(line: str, following: list[str], after_a_gap: bool) -> int | None:
    """If a signature starts at `line`, how many of the following lines belong to it."""
    if line.strip() == "--":
        return _delimited_length(following)
    if sign_off := _SIGN_OFF.match(line.lower()):
        if not sign_off["name"]:
            length = _named_block(following)
            return length if length or not following else None
        return _details(following) if _is_name(line[-len(sign_off["name"]) :]) else None
    # With no delimiter or sign-off, only a name above contact details is a signature.
    if not (after_a_gap or line.startswith("-") or _RULER.fullmatch(line)):
        return None
    rest = [line, *following]
    length = _named_block(rest) if following and _has_contact(rest) else 0
    return length - 1 if length > 1 and _has_contact(rest[:length]) else None


def _has_contact(lines: list[str]) -> bool:
    return PLACEHOLDER in " ".join(lines)


def _delimited_length(lines: list[str]) -> int | None:
    """Below "--", a block that opens with a name or address may also hold a motto."""
    opening = next((line for line in lines if not _RULER.fullmatch(line)), "")
    column = _COLUMN_GAP.split(opening)[0]
    if _named_block([column]) or (PLACEHOLDER in column and _is_detail(column)):
        return _before_postscript(lines)
    return None


def _before_postscript(lines: list[str]) -> int:
    starts = (i for i, line in enumerate(lines) if line.upper().startswith(("PS", "P.S")))
    return next(starts, len(lines))


def _named_block(lines: list[str]) -> int:
    """How many leading lines are a name and its details."""
    if not lines:
        return 0
    if _RULER.fullmatch(lines[0]) or (_SIGN_OFF.match(lines[0].lower()) and _is_detail(lines[0])):
        return 1 + _named_block(lines[1:])
    name = lines[0].split(PLACEHOLDER)[0]
    return _details(lines) if _is_name(name) or (not name and _is_detail(lines[0])) else 0


def _details(lines: list[str]) -> int:
    return next((i for i, line in enumerate(lines) if not _is_detail(line)), len(lines))


def _is_name(text: str) -> bool:
    name = _AFTER_A_NAME.split(text, maxsplit=1)[0].strip(" -—~\t")
    if not (words := name.split()) or ":" in name:
        return False
    if ALL_HAN.match(name):
        looks_right = bool(_CHINESE_NAME.fullmatch(words[0]))
    else:
        is_capitalised = words[0][0].isupper() and words[-1][0].isupper()
        looks_right = len(words) == 1 or (len(words) <= 5 and is_capitalised)
    return looks_right and not any(map(str.isdigit, name)) and _is_detail(text)


def _is_detail(line: str) -> bool:
    """A name, title, address or number, and no sentence."""
    if len(line) > 160:
        return False
    line = _LINK.sub("", line) if "://" in line or "www." in line else line
    is_chinese_prose = not line.isascii() and _CHINESE_PROSE.search(line)
    if "?" in line or is_chinese_prose or line[:3].upper() == "P.S":
        return False
    words = _WORD.findall(line)
    if not _PROSE.isdisjoint(map(str.lower, words)):
        return False
    lower_case = sum(len(word) > 2 for word in filter(str.islower, words))
    # Russian job titles are in lower case; an English line in lower case is a remark.
    is_remark = line.endswith((".", "!")) or (len(words) > 1 and "a" <= line[0] <= "z")
    most = 0 if is_remark and PLACEHOLDER not in line else 2
    return lower_case <= most
