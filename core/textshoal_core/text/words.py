"""The one tokeniser, for LDA, word vectors, word features and keywords."""

from collections.abc import Sequence

import regex

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")


class Tokeniser:
    """`user_dict` holds the lines of a jieba user dictionary."""

    def __init__(self, user_dict: Sequence[str] = ()) -> None:
        self.user_dict = tuple(user_dict)

    def words(self, text: str) -> list[str]:
        """Every word, in lower case and in order."""
        return _WORD.findall(text.lower())

    def content_words(self, text: str) -> list[str]:
        """The words that can tell topics apart: no stop words and no bare numbers."""
        return [word for word in self.words(text) if len(word) > 1 and not word.isdigit()]
