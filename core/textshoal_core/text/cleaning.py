"""Reduces a raw ticket, mail or post to what its sender had to say."""

import re

from textshoal_core.text.headers import without_reply_marks
from textshoal_core.text.markup import without_markup
from textshoal_core.text.masking import mask
from textshoal_core.text.replies import own_messages, split_subject
from textshoal_core.text.signatures import without_device_note, without_signature

_CONTENT = re.compile(r"[^\W_]")
_BLANK_LINES = re.compile(r"\n\n\n+")


def clean(text: str) -> str:
    """Without HTML, mail headers, quoted replies, signatures and private numbers.

    A step that would leave nothing is skipped, so a message that is only a quote keeps the quote.
    """
    plain = without_markup(text)
    if "\n" not in plain and "\r" not in plain:
        message = mask(without_device_note(without_reply_marks(plain.rstrip())))
    else:
        message = _message(plain)
    if _CONTENT.search(message):
        return message.strip()
    return mask(plain.strip() or text.strip())


def _message(text: str) -> str:
    subject, lines = split_subject(list(map(str.rstrip, text.strip().splitlines())))
    body = _body(lines, subject)
    if not _CONTENT.search(body):
        body = _body([line.lstrip("> \t") for line in lines], subject)
    message = f"{mask(subject)}\n\n{body}".strip()
    return _BLANK_LINES.sub("\n\n", without_reply_marks(message))


def _body(lines: list[str], subject: str) -> str:
    messages = (mask("\n".join(message)) for message in own_messages(lines, subject))
    return "\n\n".join(map(without_signature, messages))
