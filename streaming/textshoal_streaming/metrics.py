"""/metrics for Prometheus, and /health."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import Collector

from textshoal_core.errors import TextshoalError
from textshoal_core.store.pulse import Pulse


class _PulseMetrics(Collector):
    def __init__(self, pulse: Pulse) -> None:
        self._pulse = pulse

    def collect(self) -> Iterator[Metric]:
        pulse = self._pulse
        counters = {
            "assigned": ("Records assigned since the start", pulse.assigned),
            "rejects": ("Records rejected since the start", pulse.rejected),
            "clusters_born": ("Clusters born since the start", pulse.born),
        }
        gauges = {
            "lag_records": ("Offsets that are not stored yet", pulse.lag),
            "records_per_second": ("Rate up to the last batch", pulse.rate),
            "batch_seconds": ("Time of the last batch", pulse.batch_seconds),
            "reject_share": ("Share of recent records that were rejected", pulse.rejects.value),
            "outlier_share": ("Share of recent documents that are outliers", pulse.outliers.value),
            "model_version": ("Version of the model of the last batch", pulse.model_version),
            "healthy": ("1 if /health passes", float(not pulse.problems())),
        }
        for name, (meaning, count) in counters.items():
            yield CounterMetricFamily(f"textshoal_{name}", meaning, count)
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"textshoal_{name}", meaning, value)


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def _application(pulse: Pulse) -> Callable[[WSGIEnvironment, StartResponse], Iterable[bytes]]:
    registry = CollectorRegistry()
    registry.register(_PulseMetrics(pulse))
    metrics = make_wsgi_app(registry)

    def respond(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] != "/health":
            return metrics(request, start)
        problems = pulse.problems()
        status = "503 Service Unavailable" if problems else "200 OK"
        start(status, [("Content-Type", "application/json")])
        return [json.dumps({"healthy": not problems, "problems": problems}).encode()]

    return respond


@contextmanager
def serving_metrics(pulse: Pulse, host: str, port: int | None) -> Iterator[None]:
    if port is None:
        yield
        return
    try:
        server = make_server(host, port, _application(pulse), ThreadingWSGIServer, _Quiet)
    except OSError as error:
        raise TextshoalError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --metrics-port."
        ) from None
    threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
    with server:
        try:
            yield
        finally:
            server.shutdown()
