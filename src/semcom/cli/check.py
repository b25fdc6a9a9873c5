"""`semcom check`."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from semcom.cli.parsing import parse
from semcom.files import read_lines
from semcom.terminal import printable

_MESSAGES = ["the debate is closed", "the vote will take place tomorrow at noon", "we must act now", "thank you"]


@dataclass(frozen=True)
class Check:
    """Check that a system's bursts have power 1, and that nothing reaches its receiver once the channel is cut."""

    system: str
    """A built-in name, a trained folder, or module:name."""
    data: Path | None = None
    """Messages that the system can carry, one a line. The first 200 are used. By default a few are made up."""
    device: str = "auto"
    """A torch device."""


def check(program: str, arguments: list[str]) -> None:
    options = parse(Check, program, arguments)
    from semcom.graph.codebook import Codebook
    from semcom.link.checks import check_cut_channel, check_power
    from semcom.link.simulation import transmit
    from semcom.systems import load_system

    system = load_system(options.system, device=options.device)
    own = _MESSAGES
    if isinstance(system.transmitter, Codebook):
        names = system.transmitter.terms.names
        own = [system.kind.join(names[(5 * i + j) % len(names)] for j in range(4)) for i in range(4)]
    lines = (line for _, line in read_lines(options.data) if line.strip()) if options.data else own
    messages = list(islice(lines, 200))
    check_cut_channel(system, messages)
    check_power(system, transmit(system, messages, 0.0))
    print(printable(f"{system.name} passes: power 1, no leak; declared side information: {system.side_information}"))
