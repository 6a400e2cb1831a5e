"""One set of settings for reaching Kafka, spelled for kafka-python and for Spark."""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, SaslAuthenticationFailedError, UnsupportedSaslMechanismError

from textshoal_core.errors import TextshoalError
from textshoal_core.settings import ConnectionSettings

_TIMEOUT_MS = 5000
_LOGIN_MODULES = {"PLAIN": "plain.PlainLoginModule", "SCRAM": "scram.ScramLoginModule"}


class BrokerUnreachable(TextshoalError):
    pass


class _Causes(logging.Handler):
    """kafka-python only logs why it could not connect, and then raises a timeout."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.seen: list[Exception] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.seen += [arg for arg in record.args or () if isinstance(arg, Exception)]


@contextmanager
def admin_client(settings: ConnectionSettings) -> Iterator[KafkaAdminClient]:
    connections, causes = logging.getLogger("kafka.net.manager"), _Causes()
    connections.addHandler(causes)
    try:
        client = KafkaAdminClient(**client_options(settings), request_timeout_ms=2 * _TIMEOUT_MS)
    except KafkaError as error:
        raise _explained(causes.seen, settings) from error
    finally:
        connections.removeHandler(causes)
    with closing(client):
        yield client


def _explained(causes: list[Exception], settings: ConnectionSettings) -> TextshoalError:
    servers = settings.bootstrap_servers
    refusals = SaslAuthenticationFailedError, UnsupportedSaslMechanismError
    if any(isinstance(cause, refusals) for cause in causes):
        return TextshoalError(
            f"Kafka refused the login of {settings.sasl_username} by {settings.sasl_mechanism}. "
            "Check --sasl-username, --sasl-mechanism and TEXTSHOAL_SASL_PASSWORD."
        )
    if any("CERTIFICATE_VERIFY_FAILED" in str(cause) for cause in causes):
        return TextshoalError(f"The certificate of {servers} is not trusted. Check --ssl-ca.")
    # A broker that refuses us may also just hang up.
    suspects = ["--bootstrap-servers", "--security-protocol"]
    suspects += ["--ssl-ca", "--ssl-cert"] * _uses_tls(settings)
    suspects += ["--sasl-username", "TEXTSHOAL_SASL_PASSWORD"] * bool(settings.sasl_username)
    return BrokerUnreachable(
        f"No Kafka broker answers at {servers} over {settings.security_protocol}. "
        f"Check {', '.join(suspects)}, or start one with `textshoal broker`."
    )


def client_options(settings: ConnectionSettings) -> dict[str, Any]:
    servers = [server.strip() for server in settings.bootstrap_servers.split(",")]
    if not all(re.fullmatch(r"[^\s/@]+:\d{1,5}", server) for server in servers):
        raise TextshoalError("--bootstrap-servers must be HOST:PORT, or several with commas.")
    options = {
        "bootstrap_servers": servers,
        "bootstrap_timeout_ms": _TIMEOUT_MS,
        "security_protocol": settings.security_protocol,
    }
    if login := _login(settings):
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"], options["sasl_plain_password"] = login
    if _uses_tls(settings):
        options["ssl_context"] = _tls_context(settings)
    return options


def spark_options(settings: ConnectionSettings) -> dict[str, str]:
    """Certificates travel as text, so that executors need none of the driver's files."""
    options = {
        "bootstrap.servers": settings.bootstrap_servers,
        "security.protocol": settings.security_protocol,
    }
    if login := _login(settings):
        module = _LOGIN_MODULES[settings.sasl_mechanism.partition("-")[0]]
        user, password = (re.sub(r'(["\\])', r"\\\1", part) for part in login)
        options["sasl.mechanism"] = settings.sasl_mechanism
        options["sasl.jaas.config"] = (
            f"org.apache.kafka.common.security.{module} required "
            f'username="{user}" password="{password}";'
        )
    if settings.ssl_ca:
        options["ssl.truststore.type"] = "PEM"
        options["ssl.truststore.certificates"] = Path(settings.ssl_ca).read_text()
    if settings.ssl_cert:
        options["ssl.keystore.type"] = "PEM"
        options["ssl.keystore.certificate.chain"] = Path(settings.ssl_cert).read_text()
        options["ssl.keystore.key"] = Path(settings.ssl_key or settings.ssl_cert).read_text()
    return {f"kafka.{name}": value for name, value in options.items()}


def _login(settings: ConnectionSettings) -> tuple[str, str] | None:
    if not settings.security_protocol.startswith("SASL"):
        if settings.sasl_username:
            raise TextshoalError("--sasl-username needs --security-protocol SASL_SSL.")
        return None
    if not (settings.sasl_username and settings.sasl_password):
        raise TextshoalError("SASL needs --sasl-username and the variable TEXTSHOAL_SASL_PASSWORD.")
    # A variable that is filled from a file often ends in a line break.
    return settings.sasl_username, settings.sasl_password.get_secret_value().rstrip("\r\n")


def _uses_tls(settings: ConnectionSettings) -> bool:
    uses_tls = settings.security_protocol.endswith("SSL")
    if not uses_tls and (settings.ssl_ca or settings.ssl_cert):
        raise TextshoalError("--ssl-ca and --ssl-cert need --security-protocol SSL or SASL_SSL.")
    return uses_tls


def _tls_context(settings: ConnectionSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ssl_ca)
        if settings.ssl_cert:
            context.load_cert_chain(settings.ssl_cert, settings.ssl_key, password="")
    except OSError as error:
        raise TextshoalError(
            f"--ssl-ca, --ssl-cert and --ssl-key must be unencrypted PEM files: {error}"
        ) from None
    return context
