"""`semcom serve`."""

import ipaddress
import socket
from dataclasses import dataclass
from pathlib import Path

from semcom.cli.parsing import parse
from semcom.errors import SemcomError, require, require_extra
from semcom.link.messages import TEXT
from semcom.terminal import remark


@dataclass(frozen=True)
class Serve:
    """Serve a page on which to watch messages cross a channel, and send them as sound. Needs the `serve` extra."""

    host: str = "127.0.0.1"
    """The address to listen on. The page has no login, so any other opens it to your network."""
    port: int = 8000
    """With 0, a free one."""
    system: tuple[str, ...] = ("lm-exact", "lm-map", "ti-gsc", "lm-ldpc", "huffman-cc+csi", "huffman-cc")
    """The text systems to show: built-in names, trained folders, or module:name."""
    graph: Path | None = None
    """A trained graph system to show and infer from. The default is graph-map on a small graph of wildlife."""
    device: str = "auto"
    """A torch device."""


def serve(program: str, arguments: list[str]) -> None:
    options = parse(Serve, program, arguments)
    require_extra("serve", "fastapi", "uvicorn")
    with _listening(options.host, options.port) as listener:
        import uvicorn

        import semcom
        from semcom.web.app import create_app

        remark("loading the systems")
        names = dict.fromkeys([*options.system, "lm-exact"])  # The Sound view always needs lm-exact.
        loaded = {name: semcom.load_system(name, device=options.device) for name in names}
        systems = [loaded[name] for name in options.system]
        for system in systems:
            require(system.kind is TEXT, f"{system.name}: carries terms; name it with --graph")
        graph = semcom.load_trained_graph(options.graph) if options.graph else semcom.train_graph("wildlife")
        address, port, *_ = listener.getsockname()
        hosts = list(dict.fromkeys([address, "localhost", options.host]))
        local = ipaddress.ip_address(address).is_loopback
        app = create_app(systems, graph, loaded["lm-exact"], hosts if local else None)
        remark(f"open http://{f'[{address}]' if ':' in address else address}:{port}/ and stop with Ctrl-C")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    require(host and 0 <= port < 1 << 16, "--host must not be empty, and --port must be from 0 to 65,535")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SemcomError(f"cannot listen: {error.strerror}; choose another --port or --host") from None
