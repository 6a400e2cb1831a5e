"""Finds blocks of mail headers."""

import re
from dataclasses import dataclass

from textshoal_core.text.stop_words import word_set

_SUBJECT = word_set("subject тема 主题 主旨 betreff objet asunto")
_SENDER = word_set("from от откого 发件人 寄件者 von de")
_OTHERS = word_set("""
    to cc bcc date sent sender received importance attachments organization organisation lines
    newsgroups path xref references keywords summary distribution expires originator approved
    supersedes precedence disclaimer кому копия дата отправлено 收件人 抄送 发送时间 日期 时间
    an gesendet datum à envoyé para enviado fecha
""")
_PREFIXES = ("x-", "return-", "reply-", "in-reply-", "delivered-", "message-", "mime-", "content-")
_FIELD = re.compile(r"\s{0,8}\*?((?:От кого|[^\W\d][\w.-]{0,40}+)) ?[:：]\*?(.*)")
_REPLY_MARKS = re.compile(
    r"(?:\s*+(?:re|fwd?|aw|wg|отв|ответ|пересл|回复|答复|转发)(?:\[\d+\]|\^\d)? ?[:：])++\s*", re.I
)
_FORWARD_MARK = re.compile(r"\s*(?:fwd?|wg|пересл|转发) ?[:：]", re.I)


@dataclass(frozen=True)
class Headers:
    end: int
    subject: str
    has_sender: bool


def without_reply_marks(subject: str) -> str:
    marks = _REPLY_MARKS.match(subject)
    return subject[marks.end() :] if marks else subject


def is_forward(subject: str) -> bool:
    return bool(_FORWARD_MARK.match(subject))


def opens_a_message(line: str) -> bool:
    field = _FIELD.match(line) if ":" in line or "：" in line else None
    return field is not None and field[1].lower().replace(" ", "") in _SENDER


def read_headers(lines: list[str], start: int) -> Headers:
    """The block that begins at `start`; `end` equals `start` where there is none."""
    fields: dict[str, list[str]] = {}
    name, end = "", start
    while end < len(lines):
        line = lines[end]
        field = _FIELD.match(line)
        if field and (
            _is_header(field[1], len(fields)) or (len(fields) > 1 and _is_followed(lines, end))
        ):
            name = field[1].lower().replace(" ", "")
            if name in _SENDER and name in fields:
                break
            fields[name] = [field[2].strip()]
        elif name and line[:1] in (" ", "\t") and line.strip():
            fields[name].append(line.strip())
        else:
            break
        end += 1
    subjects = [" ".join(value) for name, value in fields.items() if name in _SUBJECT]
    # "From: London / To: Paris" is a message, not a header.
    is_mail = subjects or (len(fields) > 1 and any("@" in value[0] for value in fields.values()))
    if not is_mail:
        return Headers(start, "", has_sender=False)
    subject = " ".join(subjects + fields.get("summary", []))
    return Headers(end, subject, len(fields) > 1 and not _SENDER.isdisjoint(fields))


def _is_followed(lines: list[str], index: int) -> bool:
    """A field of any name is a header when a known one comes next."""
    field = _FIELD.match(lines[index + 1]) if index + 1 < len(lines) else None
    return field is not None and _is_header(field[1], among=0)


def _is_header(name: str, among: int) -> bool:
    name = name.lower().replace(" ", "")
    if name in _SUBJECT or name in _SENDER or name in _OTHERS:
        return True
    return name.startswith(_PREFIXES) or (among > 1 and "-" in name)
