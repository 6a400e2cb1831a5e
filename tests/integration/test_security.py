"""SASL and TLS against our broker, with a password that must show nowhere."""

import json
import urllib.request
from contextlib import suppress

import psutil
import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from driving import PROGRAM, STREAM, cli, count, run, started, wait_for
from textshoal import TextshoalError
from textshoal_core.cache import cache_root
from textshoal_streaming.broker import free_port, running_broker

MARK = "Zq7xSecret"
PASSWORD = f'{MARK} "quoted\\ {MARK}'
MODULES = "org.apache.kafka.common.security"


def pem(path, certificate):
    """Java reads only PKCS#8 keys."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    forms = (
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )
    path.write_bytes(key.private_bytes(*forms) + certificate.cert_chain_pems[0].bytes())
    return path


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """Flags for each way in."""
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    server, client = (pem(folder / name, authority.issue_cert("127.0.0.1")) for name in ("s", "c"))
    ports = {protocol: free_port() for protocol in ("SASL_SSL", "SSL")}
    escaped = PASSWORD.replace("\\", "\\" * 4).replace('"', '\\\\"')
    overrides = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{MODULES}.plain.PlainLoginModule required user_ann="{escaped}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{MODULES}.scram.ScramLoginModule required;"
        ),
    }
    scram = ["--add-scram", f"SCRAM-SHA-512=[name=ann,password={PASSWORD}]"]

    def way(protocol, *flags):
        address = f"127.0.0.1:{ports[protocol]}"
        return (
            "--bootstrap-servers",
            address,
            "--security-protocol",
            protocol,
            "--ssl-ca",
            ca,
            *flags,
        )

    with running_broker(folder, free_port(), overrides=overrides, format_options=scram):
        yield {
            "plain": way("SASL_SSL", "--sasl-username", "ann"),
            "scram": way("SASL_SSL", "--sasl-username", "ann", "--sasl-mechanism", "SCRAM-SHA-512"),
            "certificate": way("SSL", "--ssl-cert", client),
        }


@pytest.mark.parametrize("way", ["scram", "certificate"])
def test_one_set_of_settings_serves_the_producer_and_the_stream(way, secured, store, monkeypatch):
    monkeypatch.setenv("TEXTSHOAL_SASL_PASSWORD", PASSWORD)
    cli("produce", STREAM, "--topic", way, *secured[way])
    cli("stream", "--store", store, "--topic", way, *secured[way], "--until-caught-up", "--frozen")

    assert count(store) == 220


def test_a_wrong_password_or_an_untrusted_broker_is_refused(secured, monkeypatch):
    monkeypatch.setenv("TEXTSHOAL_SASL_PASSWORD", f"wrong{MARK}")
    monkeypatch.setenv("TEXTSHOAL_LOG_LEVEL", "debug")
    failed = run("produce", STREAM, "--topic", "refused", *secured["plain"])
    assert failed.returncode == 1
    assert "TEXTSHOAL_SASL_PASSWORD" in failed.stderr.splitlines()[-1]
    assert MARK not in failed.stderr
    with pytest.raises(TextshoalError, match="--ssl-ca"):
        cli(
            "produce", STREAM, "--topic", "refused", *secured["plain"][:4], "--sasl-username", "ann"
        )


def test_the_password_is_in_no_log_argument_page_or_file(secured, store, tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTSHOAL_SASL_PASSWORD", PASSWORD)
    cli("produce", STREAM, "--topic", "plain", *secured["plain"])
    ui, log = free_port(), tmp_path / "stream.log"
    flags = (
        "--conf",
        "spark.ui.enabled=true",
        "--conf",
        f"spark.ui.port={ui}",
        "--log-level",
        "debug",
    )
    flags += ("--conf", "spark.log.level=INFO", "--output-topic", "out", *secured["plain"])
    with started(log, *PROGRAM, "stream", "--store", store, "--topic", "plain", *flags) as stream:
        wait_for(
            lambda: (
                (store / "output/topic-out").exists()
                and (store / "output/topic-out").read_text() == "1"
            )
        )
        places = {"arguments": b""}
        for process in (stream, *stream.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                places["arguments"] += " ".join(process.cmdline()).encode()
        [application] = json.loads(fetch(ui, "api/v1/applications"))
        api = f"api/v1/applications/{application['id']}"
        for path in (
            "environment/",
            "jobs/",
            "SQL/",
            "StreamingQuery/",
            f"{api}/environment",
            f"{api}/stages",
        ):
            places[path] = fetch(ui, path)
        places["plans"] = fetch(ui, f"{api}/sql?planDescription=true&length=100")
        places |= {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    places |= {
        path: path.read_bytes() for path in (log, cache_root() / f"logs/spark-{stream.pid}.log")
    }

    assert b"kafka" in places["plans"].lower()
    assert count(store) == 220
    assert [place for place, content in places.items() if MARK.encode() in content] == []


def fetch(port, path):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as response:
        return response.read()
