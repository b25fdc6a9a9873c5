"""The server: one static page, the committed figures, and two calls that each send one message."""

import threading
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from semcom.errors import SemcomError, require
from semcom.graph.trained import TrainedGraph
from semcom.link.channels.names import named_channel
from semcom.link.system import System
from semcom.web.views import Link, graph_view, text_view

MAX_CHARACTERS = 400
MAX_REQUEST_BYTES = 8192
_MOST_SUGGESTED_TERMS = 2000
_HERE = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
}


class _Crossing(BaseModel):
    text: str = Field(min_length=1, max_length=MAX_CHARACTERS)
    channel: Literal["awgn", "rician", "rayleigh", "doppler", "offset", "tdl-a"]
    snr_db: float = Field(ge=-30, le=60)
    seed: int = Field(ge=0, lt=1 << 32)

    @property
    def link(self) -> Link:
        return Link(named_channel(self.channel), self.snr_db, self.seed)


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


def create_app(systems: Sequence[System], graph: TrainedGraph, hosts: Sequence[str] | None) -> FastAPI:
    """`hosts` are the only names by which the server may be called, so that no other site can pose as it."""
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from outside.
    one_at_a_time = threading.Lock()  # Sionna's objects keep state between calls.

    @app.middleware("http")
    async def guard(request: Request, onward: Callable[[Request], Awaitable[Response]]) -> Response:
        if hosts and request.url.hostname not in hosts:
            return _refusal(400, f"This server answers only as {' or '.join(hosts)}.")
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return _refusal(413, f"A request must state its length, of at most {MAX_REQUEST_BYTES:,} bytes.")
        response = await onward(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(SemcomError)
    def refuse(request: Request, error: SemcomError) -> JSONResponse:
        return _refusal(422, str(error))

    @app.exception_handler(RequestValidationError)
    def refuse_shape(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return _refusal(422, f"{first['loc'][-1]}: {first['msg']}")

    @app.get("/api/about")
    def about() -> dict[str, Any]:
        return {
            "systems": [{"name": each.name, "side_information": str(each.side_information)} for each in systems],
            "terms": graph.terms.names[:_MOST_SUGGESTED_TERMS],
        }

    @app.post("/api/text/{number}")
    def text(number: int, crossing: _Crossing) -> dict[str, Any]:
        require(0 <= number < len(systems), f"there is no system {number}")
        with one_at_a_time:
            return text_view(systems[number], crossing.text, crossing.link)

    @app.post("/api/graph")
    def terms(crossing: _Crossing) -> dict[str, Any]:
        with one_at_a_time:
            return graph_view(graph, crossing.text, crossing.link)

    # A wheel holds the figures that the page shows. A checkout has them among its results.
    results = _HERE / "results" if (_HERE / "results").is_dir() else _HERE.parents[2] / "results"
    app.mount("/results", StaticFiles(directory=results))
    app.mount("/", StaticFiles(directory=_HERE / "static", html=True))
    return app
