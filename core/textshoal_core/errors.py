"""The one root of every error that a user can act on."""


class TextshoalError(Exception):
    """A mistake in the input or the set-up. The message names the cause and the next step."""


def first_line(error: BaseException) -> str:
    """The gist of another library's error. For a JVM's, that is its root cause."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if line.startswith(("Caused by: ", ": "))]
    if "Traceback (most recent call last):" in lines:
        causes += [line for line in lines if line.partition(":")[0].endswith(("Error", "Value"))]
    gist = causes[-1] if causes else lines[0] if lines else type(error).__name__
    return gist.removeprefix("Caused by").removeprefix(": ")[:500]
