"""Each feature as a command and as a Python call, at one size and at ten times that. Paths are in a scratch folder."""

import random
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from timing import run_command, seconds

import semcom
from semcom.files import read_lines

LINES, CORPUS, TERMS, STEPS, PAIRS = (2000, 20_000), (20_000, 200_000), (500, 5000), (30, 300), (10_000, 100_000)
SYSTEMS = ("lm-exact", "lm-map", "ti-gsc")
SOUNDS = (10, 100)


class Feature(NamedTuple):
    name: str
    unit: str
    sizes: tuple[int, ...]
    command: str
    call: Callable | None = None
    """Takes the size, loads what it needs, and returns the function to time."""


def as_sent(name="lm-map"):
    """The system as `semcom send` loads it, which gives lm-map its checksum."""
    return semcom.load_system(name, checksum=name == "lm-map")


def lines(n):
    return Path(f"lines-{n}.txt").read_text().splitlines()


def prepare(data):
    """Test lines, generated graphs, and what the commands that receive and score need."""
    import networkx

    def write(name, rows):
        Path(name).write_text("\n".join(rows), "utf-8")

    test, rng = [text for _, text in semcom.read_messages(data / "test.txt", "plain")], random.Random(0)
    for n in CORPUS:
        write(f"corpus-{n}.txt", (line for _, line in islice(read_lines(next(data.glob("train.*"))), n)))
    for n in TERMS:
        networkx.write_edgelist(networkx.powerlaw_cluster_graph(n, 4, 0.5, seed=1), f"graph-{n}.txt", data=False)
    for n in PAIRS:
        write(f"pairs-{n}.txt", (f"{rng.randrange(TERMS[1])}\t{rng.randrange(TERMS[1])}" for _ in range(n)))
    semcom.train_graph(f"graph-{TERMS[1]}.txt", "graph", run=semcom.RunOptions(steps=50))
    for n in (*SOUNDS, *LINES, 5000):
        write(f"lines-{n}.txt", islice(cycle(test), n))
    changed = as_sent("ti-gsc").clean_link_faults(test[: LINES[0]])  # `send` would refuse a file with any of these.
    for n in LINES:
        write(f"clean-{n}.txt", islice(cycle(line for i, line in enumerate(test[: LINES[0]]) if i not in changed), n))
    for name in SYSTEMS:
        system = as_sent(name)
        bursts = semcom.transmit(system, lines(LINES[1]))
        arrived = [seen.samples for seen in semcom.observe(bursts, semcom.Rayleigh(), 12)]
        for n in (*LINES, 5000):
            semcom.write_recording(f"{name}-{n}", arrived[:n], semcom.describe(system))
            if name == "lm-map":
                semcom.write_waveform(f"wave-{n}.cf32", system, arrived[:n])
    for n in SOUNDS:
        run_command(["send", f"lines-{n}.txt", "-o", f"sound-{n}.wav"])
    for arguments in (["demo"], ["receive", f"sound-{SOUNDS[0]}.wav"]):
        run_command(arguments)  # Compiles the searches, if this is their first use.


def time_call(name, size):
    if name.startswith("train"):
        semcom.tune_process()  # As the command does.
    return seconds(next(feature for feature in FEATURES if feature.name == name).call(size))


def _corpus(n):
    return partial(semcom.load_corpus, f"corpus-{n}.txt")


def _autoencoder(scheme, n):
    gan, run = scheme and semcom.GanConfig(scheme), semcom.RunOptions(steps=n, overwrite=True)
    return partial(semcom.train_tigsc, _corpus(CORPUS[0])(), "out", gan=gan, run=run)


def _lm_map(n):
    return partial(semcom.train_lmmap, _corpus(n)(), "out", run=semcom.RunOptions(steps=100, overwrite=True))


def _graph(config, n):
    return partial(semcom.train_graph, f"graph-{n}.txt", config=getattr(semcom, config)())


def _score(n):
    pairs = [tuple(line.split("\t")) for _, line in read_lines(f"pairs-{n}.txt")]
    return partial(semcom.load_trained_graph("graph").score, pairs)


def _send(name, n):
    return partial(semcom.transmit, as_sent(name), lines(n))


def _channel(n):
    return partial(deque, semcom.observe(semcom.read_recording(f"lm-map-{n}").bursts(), semcom.Rayleigh(), 12), 0)


def observations(name, n):
    return list(map(semcom.Observation, semcom.read_recording(f"{name}-{n}").bursts()))


def _receive(name, n):
    return partial(semcom.receive, semcom.load_system(name), observations(name, n))


def _send_waveform(n):
    system = as_sent()
    return lambda: semcom.write_waveform("out.cf32", system, semcom.transmit(system, lines(n)))


def _listen(n):
    return partial(deque, semcom.listen(semcom.load_system(), semcom.read_capture(f"wave-{n}.cf32", 4)), 0)


def _send_sound(n):
    modem = semcom.ToneModem(semcom.load_system("lm-exact"))
    return lambda: semcom.write_waveform("out.wav", modem, modem.transmit(lines(n)))


def _listen_to_sound(n):
    modem = semcom.ToneModem(semcom.load_system("lm-exact"))
    return partial(deque, semcom.listen(modem, semcom.read_capture(f"sound-{n}.wav")), 0)


def _evaluate(n):
    return partial(semcom.evaluate, [semcom.load_system()], lines(n), [semcom.Rayleigh()], [18])


_OUT = "-o out --overwrite"
_GRAPH_SYSTEMS = {"graph-map": "GraphMapConfig", "isac": "IsacConfig", "gae": "GaeConfig", "vgae": "VgaeConfig"}
FEATURES = [
    Feature("help", "run", (1,), "--help"),
    Feature("demo", "run", (1,), "demo"),
    Feature("prepare a corpus", "lines", CORPUS, f"train deepsc --data corpus-{{n}}.txt --steps 1 {_OUT}", _corpus),
    *(
        Feature(
            f"train {scheme or 'deepsc'}",
            "steps",
            STEPS,
            f"train {f'ti-gsc --scheme {scheme}' if scheme else 'deepsc'} --data corpus-20000.txt --steps {{n}} {_OUT}",
            partial(_autoencoder, scheme),
        )
        for scheme in (None, "jot", "aot")
    ),
    Feature("train lm-map", "lines", CORPUS, f"train lm-map --data corpus-{{n}}.txt --steps 100 {_OUT}", _lm_map),
    *(
        Feature(f"train {name}", "terms", TERMS, f"train {name} --data graph-{{n}}.txt {_OUT}", partial(_graph, config))
        for name, config in _GRAPH_SYSTEMS.items()
    ),
    Feature("graph score", "pairs", PAIRS, "graph score graph pairs-{n}.txt", _score),
    *(
        Feature(f"send {name}", "lines", LINES, f"send clean-{{n}}.txt -o sent --system {name}", partial(_send, name))
        for name in SYSTEMS
    ),
    Feature("channel", "lines", LINES, "channel lm-map-{n} -o got --channel rayleigh --snr 12", _channel),
    *(Feature(f"receive {name}", "lines", LINES, f"receive {name}-{{n}}", partial(_receive, name)) for name in SYSTEMS),
    Feature("send a waveform", "lines", LINES, "send lines-{n}.txt -o out.cf32", _send_waveform),
    Feature("receive a waveform", "lines", LINES, "receive wave-{n}.cf32 --samples-per-symbol 4", _listen),
    Feature("send tones", "lines", SOUNDS, "send lines-{n}.txt -o out.wav", _send_sound),
    Feature("receive tones", "lines", SOUNDS, "receive sound-{n}.wav", _listen_to_sound),
    Feature("eval lm-map", "lines", LINES, "eval --data lines-{n}.txt --snr 18", _evaluate),
]
