"""What every request must pass, and the one form in which any is refused."""

import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from semcom.errors import SemcomError

MAX_REQUEST_BYTES = 16_384
"""The longest line fits, even if JSON must escape every character."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # Otherwise a browser could mix the scripts of two versions.
}


def guard(app: FastAPI, hosts: Sequence[str] | None, larger: Mapping[str, int]) -> None:
    """Make `app` refuse bad requests with `{"error": message}`, and mark every answer with this run of the server.

    Args:
        hosts: The only names by which the server may be called, so that no other site can pose as it.
        larger: The most bytes that a request may hold, by the start of its path, where it is not the usual limit.
    """
    headers = _HEADERS | {"Semcom-Run": secrets.token_hex(8)}  # The page notices a restart by this.

    def refusal(request: Request) -> JSONResponse | None:
        path = request.url.path
        most = next((size for start, size in larger.items() if path.startswith(start)), MAX_REQUEST_BYTES)
        if hosts and request.url.hostname not in hosts:
            return _refused(400, f"This server answers only as {' or '.join(hosts)}.")
        if path.startswith("/api/") and request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return _refused(403, "This server works only for its own page.")
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > most:
            return _refused(413, f"A request must state its length, of at most {most:,} bytes.")
        return None

    @app.middleware("http")
    async def check(request: Request, onward: Callable[[Request], Awaitable[Response]]) -> Response:
        response = refusal(request) or await onward(request)
        response.headers.update(headers)
        return response

    @app.exception_handler(SemcomError)
    def refuse_input(request: Request, error: SemcomError) -> JSONResponse:
        return _refused(422, str(error))

    @app.exception_handler(RequestValidationError)
    def refuse_shape(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return _refused(422, f"{first['loc'][-1]}: {first['msg']}")


def _refused(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)
