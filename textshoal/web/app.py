"""The routes."""

import threading
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from textshoal.report.clusters import present_clusters
from textshoal.report.page import as_json, page
from textshoal.results import assigned_rows
from textshoal.status import store_status
from textshoal.web import schemas
from textshoal.web.follower import Follower
from textshoal.web.guard import Guard
from textshoal.web.reference import reference_page
from textshoal_core.errors import TextshoalError
from textshoal_core.settings import SparkSettings
from textshoal_core.state.records import Sample


def create_app(follower: Follower, token: str | None, spark: SparkSettings) -> FastAPI:
    app = FastAPI(title="textshoal", version=version("textshoal"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, login_page=page(None))
    app.add_exception_handler(TextshoalError, _bad_request)
    app.add_exception_handler(RequestValidationError, _bad_request)
    _add_pages(app, follower)
    _add_reading(app, follower)
    _add_editing(app, follower, spark)
    return app


def _add_pages(app: FastAPI, follower: Follower) -> None:
    @app.get("/", include_in_schema=False)
    def live_page() -> Response:
        return HTMLResponse(page(None))

    @app.get("/page", include_in_schema=False)
    def page_data() -> Response:
        return Response(as_json(follower.page_data()), media_type="application/json")

    @app.get("/docs", include_in_schema=False)
    def reference() -> Response:
        return HTMLResponse(reference_page(app.openapi()))


def _add_reading(app: FastAPI, follower: Follower) -> None:
    @app.post("/assign", response_model=schemas.AssignResponse)
    def assign(body: schemas.AssignRequest) -> Any:
        """Assign texts by the latest learned state. Nothing is stored or learned."""
        assigner = follower.assigner
        samples = _samples(body, assigner.card.columns.numeric)
        batches = assigner.on_samples(samples).to_batches() if samples else []
        rows = assigned_rows(batches, assigner.state.labels, (), with_vector=False)
        assignments = [row for batch in rows for row in batch.to_pylist()]
        return {"model_version": assigner.version, "assignments": assignments}

    @app.get("/clusters", response_model=list[schemas.Cluster])
    def clusters() -> Any:
        """Every cluster, largest first."""
        return present_clusters(follower.store, follower.assigner.state)

    @app.get("/clusters/{cluster_id}", response_model=schemas.Cluster)
    def cluster(cluster_id: int) -> Any:
        """One cluster. An id that was merged still answers, with `merged_into`."""
        return _cluster(follower, cluster_id)

    @app.get("/health")
    def health(response: Response) -> dict[str, Any]:
        """What `textshoal status` shows. The status is 503 if there is a problem."""
        status = store_status(follower.store)
        response.status_code = 200 if status["healthy"] else 503
        return status


def _add_editing(app: FastAPI, follower: Follower, spark: SparkSettings) -> None:
    # With no stream to take the request, an edit starts this process's one JVM.
    one_at_a_time = threading.Lock()

    def change(**asked: Any) -> dict[str, Any]:
        from textshoal_core.store.changes import CHANGE
        from textshoal_core.store.requests import submit

        with one_at_a_time:
            answer = submit(follower.store, CHANGE.validate_python(asked), spark)
        follower.after_edit()
        return answer

    @app.post("/clusters/merge", response_model=schemas.Cluster)
    def merge(body: schemas.MergeRequest) -> Any:
        """Merge clusters into the oldest of them."""
        return _cluster(follower, change(kind="merge", cluster_ids=body.cluster_ids)["survivor"])

    @app.post("/clusters/{cluster_id}/rename", response_model=schemas.Cluster)
    def rename(cluster_id: int, body: schemas.RenameRequest) -> Any:
        """Give a cluster a name that survives learning and retraining."""
        change(kind="rename", cluster_id=cluster_id, name=body.name)
        return _cluster(follower, cluster_id)


def _samples(body: schemas.AssignRequest, numeric: tuple[str, ...]) -> list[Sample]:
    numbers = body.numbers or [{}] * len(body.texts)
    if len(numbers) != len(body.texts):
        raise TextshoalError(f"Got {len(numbers)} sets of numbers for {len(body.texts)} texts.")
    if unknown := {name for row in numbers for name in row} - set(numeric):
        known = ", ".join(numeric) or "none"
        raise TextshoalError(f"The model has no numeric column {min(unknown)!r}. It has: {known}.")
    return [
        Sample("", text or "", {name: value for name, value in row.items() if value is not None})
        for text, row in zip(body.texts, numbers, strict=True)
    ]


def _cluster(follower: Follower, cluster_id: int) -> dict[str, Any]:
    for row in present_clusters(follower.store, follower.assigner.state):
        if row["cluster_id"] == cluster_id:
            return row
    raise HTTPException(404, f"There is no cluster {cluster_id}.")


def _bad_request(request: Request, error: Exception) -> Response:
    if not isinstance(error, RequestValidationError):
        return JSONResponse({"detail": str(error)}, 400)
    problem = error.errors()[0]
    detail = f"{ascii('.'.join(map(str, problem['loc'])))[1:-1]}: {problem['msg']}"
    if isinstance(problem.get("input"), bytes):
        detail = "Send JSON, with the header `Content-Type: application/json`."
    return JSONResponse({"detail": detail}, 422)
