"""Run the page and the API."""

import logging
import socket
import threading
from contextlib import ExitStack

import uvicorn

from textshoal.web.app import create_app
from textshoal.web.follower import Follower
from textshoal.web.guard import is_loopback
from textshoal_core.errors import TextshoalError
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import ServeSettings, SparkSettings
from textshoal_core.store.layout import Store

log = logging.getLogger(__name__)


def serve(store: Store, settings: ServeSettings, spark: SparkSettings) -> None:
    """Until Ctrl-C or SIGTERM."""
    token = settings.token.get_secret_value().strip() if settings.token else None
    if not token and not is_loopback(settings.host):
        raise TextshoalError(
            f"--host {settings.host} is open to other machines. "
            "Set the variable TEXTSHOAL_TOKEN to a secret that every request must carry."
        )
    follower, stop = Follower(store), threading.Event()
    with ExitStack() as running:
        listener = running.enter_context(_listener(settings))
        if follower.assigner.card.needs_spark_nlp:
            from textshoal_core.store.requests import store_session

            running.enter_context(store_session(store, spark, Needs()))
        threading.Thread(target=follower.follow, args=[stop], daemon=True).start()
        running.callback(stop.set)
        app = create_app(follower, token, spark)
        config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", lifespan="off")
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info(
            "The page is at http://%s:%s, and the API's reference at /docs", host, settings.port
        )
        uvicorn.Server(config).run([listener])


def _listener(settings: ServeSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise TextshoalError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --port."
        ) from None
    # Else a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
