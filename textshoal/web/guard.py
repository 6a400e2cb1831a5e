"""Who may ask: this machine or a holder of the token, and never another site's page."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 8 * 2**20
_ALWAYS = [
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """`login_page` holds no data, and asks for the token."""

    def __init__(self, app: ASGIApp, token: str | None, login_page: str) -> None:
        self._app, self._token, self._login_page = app, token, login_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ALWAYS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, is_page = headers.get("host", ""), scope["path"] == "/" and scope["method"] == "GET"
        # Another site can point its own name at this machine, but cannot know the token.
        if not self._token and not is_loopback(_name(host)):
            return _refused(403, "Ask for localhost or 127.0.0.1, or set TEXTSHOAL_TOKEN.")
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page
        if is_foreign or headers.get("origin", f"://{host}").partition("://")[2] != host:
            return _refused(403, "Pages of other sites may not use this server.")
        offered = headers.get("authorization", "").encode("latin-1")
        if self._token and not hmac.compare_digest(offered, f"Bearer {self._token}".encode()):
            if is_page:
                return HTMLResponse(self._login_page, 401)
            return _refused(
                401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`."
            )
        if "transfer-encoding" in headers:
            return _refused(411, "Send a Content-Length.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _refused(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
        return None


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _refused(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
