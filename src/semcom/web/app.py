"""The server: one static page, and the calls that its views make."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from semcom.errors import require
from semcom.graph.trained import TrainedGraph
from semcom.link.system import System
from semcom.web import waterfall
from semcom.web.crossing import MAX_CHARACTERS
from semcom.web.graph_view import GraphCrossing, first_term, graph_view, matching_terms
from semcom.web.guard import guard
from semcom.web.results_view import results_view
from semcom.web.sound_routes import LARGER_REQUESTS, sound_routes
from semcom.web.sound_view import MAX_FILE_BYTES, MAX_SECONDS
from semcom.web.studies import results_folder
from semcom.web.text_view import TextCrossing, by_name, text_view


def create_app(systems: Sequence[System], graph: TrainedGraph, tones: System, hosts: Sequence[str] | None) -> FastAPI:
    """The page's server.

    Args:
        systems: Those of the Text view.
        graph: That of the Graph view, from which the Text view also infers.
        tones: The system whose source code the Sound view uses.
        hosts: The only names by which the server may be called. With None, any will do.
    """
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from outside.
    guard(app, hosts, LARGER_REQUESTS)
    named, results = by_name(systems), results_view(results_folder())
    turn = threading.Lock()  # Systems keep state between calls, so only one call at a time may use any.

    @app.get("/api/alive")
    async def alive() -> None:
        """It needs no thread and no turn, so it answers while the other calls work."""

    @app.get("/api/about")
    async def about() -> JSONResponse:
        return JSONResponse(
            {
                "systems": list(named),
                "graph": {"terms": len(graph.terms), "first": first_term(graph)},
                "limits": {"characters": MAX_CHARACTERS, "file_bytes": MAX_FILE_BYTES, "seconds": MAX_SECONDS},
                "waterfall": {"columns": waterfall.COLUMNS, "rows_per_second": waterfall.ROWS_PER_SECOND},
                "results": results,
            }
        )

    @app.post("/api/text")
    def text(asked: TextCrossing) -> dict[str, Any]:
        require(asked.system in named, f"This server has no system {asked.system!r}.")
        with turn:
            return text_view(named[asked.system], graph, asked)

    @app.post("/api/graph")
    def message(asked: GraphCrossing) -> dict[str, Any]:
        with turn:
            return graph_view(graph, asked)

    @app.get("/api/terms")
    def terms(typed: str = "") -> dict[str, Any]:
        return matching_terms(graph.terms, typed)

    app.include_router(sound_routes(tones, turn))
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app
