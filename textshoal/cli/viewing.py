"""Commands that show a store as a page."""

from typing import Annotated

import typer

from textshoal_core.settings import ServeSettings, SparkSettings, StoreSettings

ReportFile = Annotated[str, typer.Option(help="The report's HTML file.", metavar="FILE")]


def report(store: StoreSettings, output: ReportFile = "textshoal-report.html") -> None:
    """Write one HTML file that works offline: what is new, the clusters, a map and trends.

    Example: textshoal report --output report.html
    """
    from textshoal.report.page import write_report
    from textshoal_core.store.layout import Store

    print(f"The report is in {write_report(Store.open(store.store), output)}.")


def serve(store: StoreSettings, settings: ServeSettings, spark: SparkSettings) -> None:
    """Serve the live page and the HTTP API.

    Example: textshoal serve --port 8080
    """
    from textshoal.web.server import serve as run
    from textshoal_core.store.layout import Store

    run(Store.open(store.store), settings, spark)
