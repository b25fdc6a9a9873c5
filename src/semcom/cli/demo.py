"""`semcom demo`."""

from dataclasses import dataclass
from typing import Literal

from semcom.cli.parsing import parse
from semcom.errors import require
from semcom.terminal import remark


@dataclass(frozen=True)
class Demo:
    """Watch messages cross a fading channel that the receiver knows nothing about."""

    system: str | None = None
    """The text system: a built-in name, a trained folder, or module:name. By default lm-exact, and then lm-map."""
    channel: str = "rayleigh"
    """Any that `semcom eval` takes."""
    snr: tuple[float, ...] = (18, 6, 0)
    """Es/N0 in dB."""
    seed: int = 1
    """Seeds the fades and the noise."""
    only: Literal["text", "graph"] | None = None
    """Show one half alone."""
    device: str = "auto"
    """A torch device, for the text system."""


def demo(program: str, arguments: list[str]) -> None:
    options = parse(Demo, program, arguments)
    require(options.snr, "--snr needs a value")
    remark("Loading. The first run after installing also compiles the decoders, which takes about half a minute.")
    from semcom.cli.demo_text import MESSAGES, SENTENCES, show_text
    from semcom.link.messages import TEXT
    from semcom.systems import load_channel, load_system

    channel = load_channel(options.channel)
    shown = {options.system: SENTENCES} if options.system else {"lm-exact": MESSAGES, "lm-map": SENTENCES[:2]}
    for name, lines in shown.items() if options.only != "graph" else ():
        system = load_system(name, device=options.device)
        require(system.kind is TEXT, f"{system.name}: carries terms; --system names the demo's text system")
        show_text(system, lines, channel, options.snr, options.seed)
        print(flush=True)
    if options.only != "text":
        from semcom.cli.demo_graph import show_graph

        show_graph(channel, options.snr, options.seed)
