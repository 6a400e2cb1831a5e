"""Separates what the sender wrote from headers and from the thread that they answer."""

import re

from textshoal_core.text.headers import (
    is_forward,
    opens_a_message,
    read_headers,
    without_reply_marks,
)

_QUOTE = re.compile(r"\s{0,8}(?:[|:#] ?)?>(?!=|>> )")
# More marks count after a quote or an attribution. Elsewhere they start prompts and code.
_QUOTE_IN_A_THREAD = re.compile(r"\s{0,8}+(?:>(?!=)|[|:#] ?>(?!=|>> )|[A-Z]{1,3}+>|[|:}#](?: |$))")
_NEWS_ATTRIBUTION = re.compile(
    r"\s*In (?:article|message) <?\S+@|(?=.*\w@\w).*\b(?:writes|wrote):$"
)
_WROTE = re.compile(
    r"(?:\b(?:wrote|writes|said|says|пишет|писала?|написала?|(?:на)?писал\(а\)|a écrit|escribió)"
    r"|写道|寫道|\bschrieb\b.{0,100}|@[\w.-]+>|\bwrites? in .{0,80})"
    r" ?(?:[:：]|\.\.\.)$|\bwr(?:ote|ites)$",
    re.I,
)
_ATTRIBUTION_START = re.compile(
    r"\s*(?:On .{0,30}\d|In (?:(?:a previous )?article|message|<)|(?:Am|Le|El) .{0,9}\d|在 ?\d)"
)
_TIME_OR_ADDRESS = re.compile(r"\d:\d\d|\w@\w|(?:19|20)\d\d(?:,|年| г)")
_DATED_START = re.compile(r"\s*(?:(?:On|Am|Le|El) |在|\d|(?:пн|вт|ср|чт|пт|сб|вс),)")
_RULE = r"[-_=* —]*+"
# For lines in lower case, which is several times quicker than ignoring case.
_ORIGINAL = re.compile(
    rf"{_RULE}(?:original message|reply message|исходное сообщение|原始邮件|原邮件|回复的原邮件"
    rf"|ursprüngliche nachricht|message d'origine|mensaje original){_RULE}:?$"
)
_FORWARDED = re.compile(
    rf"{_RULE}(?:(?:begin |end (?:of )?)?forwarded message|forwarded by .{{0,120}}--"
    r"|(?:пересылаемое|пересланное|перенаправленное) сообщение|转发的?(?:邮件|消息)(?:信息)?"
    rf"|(?:начало|конец) пере\w+ сообщения|weitergeleitete nachricht){_RULE}[:：]?$"
)
_MARKED_MESSAGE = re.compile(f"{_ORIGINAL.pattern}|{_FORWARDED.pattern}")
# An ASCII line with no colon can be a mark or an attribution only if it ends like this.
_BOUNDARY_ENDS = (*"-_=*", "...", "wrote", "writes", "message", "origine", "original", "nachricht")
_POINTS_BELOW = re.compile(
    r"\b(?:fyi|below|inline|forwarding|ниже|пересылаю)\b|见下|如下|转发", re.I
)
_LONGEST_ATTRIBUTION = 200


def split_subject(lines: list[str]) -> tuple[str, list[str]]:
    """The subject, if the text starts with mail headers, and the lines that follow them."""
    headers = read_headers(lines, 0)
    return headers.subject, lines[headers.end :]


def own_messages(lines: list[str], subject: str) -> list[list[str]]:
    """The sender's lines, then those of each message that they pass on, which is their point."""
    messages: list[list[str]] = [[]]
    forwards = is_forward(subject) or (bool(lines) and is_forward(lines[0]))
    quoted = _quoted_lines(lines)
    index = 0
    while index < len(lines):
        line = lines[index]
        if quoted[index]:
            if index and not quoted[index - 1]:
                _drop_attribution(messages[-1])
        elif (":" in line or not line.isascii() or line.lower().endswith(_BOUNDARY_ENDS)) and (
            boundary := _boundary(lines, index)
        ):
            body, inner_subject = boundary
            index = _next_written(lines, body)
            # A marked quote ends where its marks do, so answers may stand between or below.
            if index < len(lines) and quoted[index]:
                continue
            if not (forwards or _FORWARDED.match(line.lower()) or _needs_the_thread(messages[-1])):
                break
            forwards = False
            title = without_reply_marks(inner_subject)
            messages.append([title] if title and title != without_reply_marks(subject) else [])
            continue
        elif line or (messages[-1] and messages[-1][-1]):
            messages[-1].append(line)
        index += 1
    return [
        [line for line in each if not ("@" in line and _is_news_attribution(line))]
        for each in messages
    ]


def _quoted_lines(lines: list[str]) -> list[bool]:
    flags = []
    for line in lines:
        flags.append(">" in line and bool(_QUOTE.match(line)))
        if flags[-1] or line.endswith(("wrote:", "writes:")):
            break
    return [*flags, *map(bool, map(_QUOTE_IN_A_THREAD.match, lines[len(flags) :]))]


def _is_news_attribution(line: str) -> bool:
    return len(line) <= _LONGEST_ATTRIBUTION and bool(_NEWS_ATTRIBUTION.match(line))


def _boundary(lines: list[str], index: int) -> tuple[int, str] | None:
    """If an earlier message starts here: where its body begins, and its subject."""
    line = lines[index]
    if len(line) > _LONGEST_ATTRIBUTION:
        return None
    if _MARKED_MESSAGE.match(line.lower()):
        headers = read_headers(lines, _next_written(lines, index + 1))
        return headers.end, headers.subject
    if _is_dated_attribution(line):
        return index + 1, ""
    if opens_a_message(line) and (headers := read_headers(lines, index)).has_sender:
        return headers.end, headers.subject
    return None


def _is_dated_attribution(line: str) -> bool:
    """A customer may write "On Monday your agent wrote:"; a mail program adds a time or address."""
    return bool(_DATED_START.match(line) and _says_wrote(line) and _TIME_OR_ADDRESS.search(line))


def _says_wrote(line: str) -> bool:
    """The usual cases first: the search is slow."""
    if line.endswith((" wrote:", " writes:")):
        return True
    return line.lower().endswith((":", "：", "...", "wrote", "writes")) and bool(
        _WROTE.search(line)
    )


def _next_written(lines: list[str], index: int) -> int:
    while index < len(lines) and not lines[index]:
        index += 1
    return index


def _needs_the_thread(message: list[str]) -> bool:
    note = " ".join(message)
    return not any(map(str.isalnum, note)) or (len(note) < 80 and bool(_POINTS_BELOW.search(note)))


def _drop_attribution(message: list[str]) -> None:
    last = len(message) - (2 if message and not message[-1] else 1)
    if last < 0 or len(message[last]) > _LONGEST_ATTRIBUTION:
        return
    starts = (i for i in range(last, max(-1, last - 3), -1) if _ATTRIBUTION_START.match(message[i]))
    if _says_wrote(message[last]):
        first = next(starts, last)
        del message[first if all(message[first:last]) else last :]
    elif message[last].lstrip().startswith(("In article <", "In <")):
        del message[last:]
