"""Separates what the sender wrote from headers and from the thread that they answer."""

import re

from textshoal_core.text.headers import (
    is_forward,
    opens_a_message,
    read_headers,
    without_reply_marks,
)

_QUOTE = re.compile(r"\s{0,8}(?:[|:#] ?)?>(?!=)|\s{0,4}[A-Z]{2,3}> |[|:}] (?=.*[a-z])(?!.*\|)")
_WROTE = re.compile(
    r"(?:\b(?:wrote|writes|said|says|пишет|писала?|написала?|(?:на)?писал\(а\)|a écrit|escribió)"
    r"|写道|寫道|\bschrieb\b.{0,100}|@.{0,80}|\bwrites? in .{0,80}) ?(?:[:：]|\.\.\.)$|\bwr(?:ote|ites)$",
    re.I,
)
_ATTRIBUTION_START = re.compile(
    r"\s*(?:On .{0,30}\d|In (?:article|message|<)|Am .{0,9}\d|Le .{0,9}\d|在 ?\d)"
)
_TIME_OR_ADDRESS = re.compile(r"\d:\d\d|\w@\w|\b(?:19|20)\d\d(?!\d)")
_DATED_START = re.compile(r"\s*(?:(?:On|Am|Le|El) |在|\d|(?:пн|вт|ср|чт|пт|сб|вс),)")
_RULE = r"[-_=* —]*+"
_ORIGINAL = re.compile(
    rf"{_RULE}(?:original message|reply message|исходное сообщение|原始邮件|原邮件|回复的原邮件"
    rf"|ursprüngliche nachricht|message d'origine|mensaje original){_RULE}:?$",
    re.I,
)
_FORWARDED = re.compile(
    rf"{_RULE}(?:(?:begin |end (?:of )?)?forwarded message|forwarded by .{{0,120}}--"
    r"|(?:пересылаемое|пересланное|перенаправленное) сообщение|转发的?(?:邮件|消息)(?:信息)?"
    rf"|(?:начало|конец) пере\w+ сообщения|weitergeleitete nachricht){_RULE}[:：]?$",
    re.I,
)
_POINTS_BELOW = re.compile(
    r"\b(?:fyi|below|inline|forwarding|ниже|пересылаю)\b|见下|如下|转发", re.I
)
_LONGEST_ATTRIBUTION = 200


def is_quoted(line: str) -> bool:
    return bool(_QUOTE.match(line))


def split_subject(lines: list[str]) -> tuple[str, list[str]]:
    """The subject, if the text starts with mail headers, and the lines that follow them."""
    headers = read_headers(lines, 0)
    return headers.subject, lines[headers.end :]


def own_messages(lines: list[str], subject: str) -> list[list[str]]:
    """The sender's lines, then those of each message that they forward, which is their point."""
    messages: list[list[str]] = [[]]
    wanted = is_forward(subject) or (bool(lines) and is_forward(lines[0]))
    index = 0
    while index < len(lines):
        line = lines[index]
        if is_quoted(line):
            _drop_attribution(messages[-1])
        elif boundary := _boundary(lines, index):
            index, inner_subject = boundary
            if _FORWARDED.match(line):
                wanted = True
            elif not (wanted or _quote_follows(lines, index) or _needs_the_thread(messages[-1])):
                break
            if _quote_follows(lines, index):
                continue
            wanted = False
            repeated = without_reply_marks(inner_subject) == without_reply_marks(subject)
            messages.append([] if repeated else [without_reply_marks(inner_subject)])
            continue
        elif line or (messages[-1] and messages[-1][-1]):
            messages[-1].append(line)
        index += 1
    return messages


def _boundary(lines: list[str], index: int) -> tuple[int, str] | None:
    """If an earlier message starts here: where its body begins, and its subject."""
    line = lines[index]
    if len(line) > _LONGEST_ATTRIBUTION:
        return None
    if _ORIGINAL.match(line) or _FORWARDED.match(line):
        headers = read_headers(lines, _next_written(lines, index + 1))
        return headers.end, headers.subject
    if _DATED_START.match(line) and _is_dated_attribution(line):
        return index + 1, ""
    if ":" in line or "：" in line:
        headers = read_headers(lines, index) if opens_a_message(line) else None
        if headers and headers.has_sender:
            return headers.end, headers.subject
    return None


def _is_dated_attribution(line: str) -> bool:
    """ "On Monday your agent wrote:" is prose; a mail program adds a time, year or address."""
    return bool(_WROTE.search(line) and _TIME_OR_ADDRESS.search(line))


def _next_written(lines: list[str], index: int) -> int:
    while index < len(lines) and not lines[index]:
        index += 1
    return index


def _quote_follows(lines: list[str], index: int) -> bool:
    """A marked quote ends where its marks do, so answers may stand between or below."""
    index = _next_written(lines, index)
    return index < len(lines) and is_quoted(lines[index])


def _needs_the_thread(message: list[str]) -> bool:
    note = " ".join(message)
    return not any(map(str.isalnum, note)) or (len(note) < 80 and bool(_POINTS_BELOW.search(note)))


def _drop_attribution(message: list[str]) -> None:
    last = len(message) - (2 if message and not message[-1] else 1)
    if last < 0 or len(message[last]) > _LONGEST_ATTRIBUTION:
        return
    starts = (i for i in range(last, max(-1, last - 3), -1) if _ATTRIBUTION_START.match(message[i]))
    if _WROTE.search(message[last]):
        first = next(starts, last)
        del message[first if all(message[first:last]) else last :]
    elif message[last].lstrip().startswith(("In article <", "In <")):
        del message[last:]
