"""The calls of the Sound view, and the microphones that are being listened to."""

import secrets
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from semcom.errors import require
from semcom.link.system import System
from semcom.web.sound_view import MAX_FILE_BYTES, Listener, Sending, air_time, hear_file, heard, wav_bytes

LARGER_REQUESTS = {"/api/sound/file": MAX_FILE_BYTES, "/api/sound/streams/": 1 << 22}
"""The most bytes in a request that holds sound."""
_MOST_STREAMS = 8
"""A closed tab never ends its stream, so the one that has been silent longest makes room for a new one."""


def sound_routes(system: System, turn: AbstractContextManager) -> APIRouter:
    """`system` codes the lines that the tones carry. `turn` is held while it is in use."""
    routes = APIRouter(prefix="/api/sound")
    streams: dict[str, Listener] = {}

    def taken(key: str) -> Listener:
        require(key in streams, "The server has stopped listening to this microphone. Press Listen again.")
        return streams.pop(key)

    @routes.post("/line")
    def line(asked: Sending) -> dict[str, Any]:
        with turn:
            return air_time(system, asked)

    @routes.get("/line.wav")
    def wav(asked: Annotated[Sending, Query()]) -> Response:
        with turn:
            return Response(wav_bytes(system, asked), media_type="audio/wav")

    @routes.post("/file")
    async def file(name: str, request: Request) -> dict[str, Any]:
        def hear(path: Path) -> dict[str, Any]:
            with turn:
                return hear_file(system, path, name)

        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "sound")).open("wb") as copy:
                async for part in request.stream():
                    copy.write(part)
            return await run_in_threadpool(hear, path)

    @routes.post("/streams")
    def start(rate: Annotated[int, Body(embed=True)]) -> dict[str, str]:
        with turn:
            streams[key := secrets.token_hex(8)] = Listener(system, rate)
            if len(streams) > _MOST_STREAMS:
                del streams[next(iter(streams))]
        return {"stream": key}

    @routes.post("/streams/{key}")
    def feed(key: str, samples: Annotated[bytes, Body(media_type="application/octet-stream")]) -> dict[str, Any]:
        require(len(samples) % 4 == 0, "The samples must be 32-bit floats.")
        with turn:
            streams[key] = listener = taken(key)
            return heard(*listener.feed(np.frombuffer(samples, "<f4")[None].copy()))

    @routes.post("/streams/{key}/end")
    def end(key: str) -> dict[str, Any]:
        with turn:
            return {"lines": taken(key).finish()}

    return routes
