"""The one root of every error that a user can act on."""


class TextshoalError(Exception):
    """A mistake in the input or the set-up. The message names the cause and the next step."""
