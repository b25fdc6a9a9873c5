"""What a pretrained model gains, and what it costs. Each part writes results/pretrained/PART.json.

python benchmarks/pretrained.py bits DATA     bits a word under lm-exact's source code
python benchmarks/pretrained.py search DATA   lm-map with the model in its search, and its confidence
python benchmarks/pretrained.py speed DATA    each end against transformers, in about two minutes

DATA holds europarl/, messages/disaster/ and messages/everyday/, each with a test.txt and a valid.txt.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from lm_map_trust import mean, trust, word_pairs

import semcom
from semcom.files import read_lines, write_json
from semcom.intervals import Tally, mean_of
from semcom.link.simulation import chunks
from semcom.text.exact.source import ArithmeticCode
from semcom.text.forms import plain
from semcom.text.priors.counted import shipped_prior
from semcom.text.priors.pretrained.checkpoint import RECOMMENDED
from semcom.text.priors.pretrained.model import Predictor, PretrainedModel
from semcom.text.priors.pretrained.prior import PretrainedPrior, load_pretrained_prior
from semcom.text.scores import bleu1

RESULTS = Path(__file__).parents[1] / "results" / "pretrained"
FOLDERS = {"disaster": "messages/disaster", "everyday": "messages/everyday", "europarl": "europarl"}
EXAMPLES = 30
SEARCH_LINES = {"disaster": 60, "europarl": 100}
BITS_LINES = {"disaster": 500, "everyday": 500, "europarl": 300}


def lines_of(data, text, split, most):
    """At most so many lines, evenly spaced through the file. Europarl is in its plain form."""
    lines = [line for _, line in read_lines(data / FOLDERS[text] / f"{split}.txt") if line.strip()]
    lines = list(filter(None, map(plain, lines))) if text == "europarl" else lines
    return lines[:: max(1, len(lines) // most)][:most]


def bits(data):
    model = PretrainedModel(RECOMMENDED)
    for text in FOLDERS:
        lines, examples = lines_of(data, text, "test", BITS_LINES[text]), lines_of(data, text, "valid", EXAMPLES)
        priors = {"shipped": shipped_prior(), "pretrained": PretrainedPrior(Predictor(model))}
        for name, prior in (priors | {"examples": PretrainedPrior(Predictor(model, examples))}).items():
            tally, codes = Tally(2), ArithmeticCode(prior).compress(lines)
            tally.add([(len(code), len(line.split())) for code, line in zip(codes, lines, strict=True)])
            rate = {end: round(value, 3) for end, value in tally.ratio(0, 1)._asdict().items()}
            yield {"text": text, "prior": name, "lines": len(lines), "bits_a_word": rate}


def search(data):
    """Disaster messages get the energy of 12 symbols a word at 2 dB, whatever a system's own rate."""
    systems = [semcom.load_system("lm-map"), semcom.load_system("lm-map", pretrained=RECOMMENDED)]
    for text, channel in (("disaster", semcom.AWGN()), ("europarl", semcom.Rayleigh())):
        lines, first = lines_of(data, text, "test", SEARCH_LINES[text]), None
        for system in systems:
            rate = sum(map(len, system.transmitter.transmit(lines))) / sum(len(line.split()) for line in lines)
            snr_db = 2 + 10 * np.log10(12 / rate) if text == "disaster" else 0.0
            start = time.process_time()
            pairs = list(zip(lines, semcom.simulate(system, lines, channel, snr_db), strict=True))
            seconds = (time.process_time() - start) / len(lines)
            scores = np.array([bleu1(line, answer.text) for line, answer in pairs])
            first = scores if system is systems[0] else first
            yield {
                "text": text,
                "channel": channel.name,
                "system": system.name,
                "symbols_per_word": round(rate, 2),
                "snr_db": round(snr_db, 2),
                "cpu_seconds_a_line": round(seconds, 3),
                "bleu1": mean(scores),
                "exact": mean([answer.text == line for line, answer in pairs]),
                "bleu1_gain": {
                    end: round(value, 3) for end, value in mean_of(scores - first, (-1, 1))._asdict().items()
                },
                "lines": trust([(answer.confidence, answer.text == line) for line, answer in pairs]),
                "words": trust([each for pair in pairs for each in word_pairs(*pair)]),
            }


def through_ours(lines):
    """Seconds to send and to receive, once the model is loaded and has run, and the peak memory in MB."""
    code = ArithmeticCode(load_pretrained_prior(RECOMMENDED))
    return timed(code.compress, code.expand, lines)


def through_transformers(lines):
    """The model's probabilities alone, with no coder. Lines are sorted by length and run 64 at a time."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(RECOMMENDED)
    model = AutoModelForCausalLM.from_pretrained(RECOMMENDED, dtype=torch.float32).requires_grad_(False)

    def send(lines):
        rows = sorted(map(torch.tensor, tokenizer([f"\n{line}" for line in lines])["input_ids"]), key=len)
        batches = [torch.nn.utils.rnn.pad_sequence(batch, True) for batch in chunks(rows, 64)]
        for batch in batches:
            model(batch, use_cache=False).logits.softmax(2)
        return batches

    def receive(batches):
        for batch in batches:
            cache = None
            for tokens in batch.split(1, 1):
                output = model(tokens, past_key_values=cache, use_cache=True)
                cache, _ = output.past_key_values, output.logits.softmax(2)

    with torch.inference_mode():
        return timed(send, receive, lines)


def timed(send, receive, lines):
    """One line is the mean of five, each alone. On one thread the clock is CPU time, which load disturbs less."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    receive(send(lines[:1]))
    figures = {}
    for name, batches in (("one", list(chunks(lines[:5], 1))), ("all", [lines])):
        times = [clock()]
        codes = list(map(send, batches))
        times.append(clock())
        list(map(receive, codes))
        seconds = np.diff([*times, clock()]) / len(batches)
        figures |= {f"send_{name}_s": round(seconds[0], 3), f"receive_{name}_s": round(seconds[1], 3)}
    return figures | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}


def speed(data):
    lines = lines_of(data, "everyday", "test", 500)
    for name, run in (("semcom", through_ours), ("transformers fp32", through_transformers)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            yield {
                "model": name,
                "lines": len(lines),
                "threads": torch.get_num_threads(),
                **fresh.submit(run, lines).result(),
            }


if __name__ == "__main__":
    part, rows = sys.argv[1], []
    for row in {"bits": bits, "search": search, "speed": speed}[part](Path(sys.argv[2])):
        print(row, flush=True)
        rows.append(row)
        write_json(RESULTS / f"{part}.json", rows)
