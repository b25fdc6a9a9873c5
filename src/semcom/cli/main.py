"""The `semcom` command: picks a subcommand, and turns every expected failure into one message."""

import io
import os
import sys

from semcom.cli.parsing import Command, dispatch
from semcom.errors import SemcomError
from semcom.terminal import remark
from semcom.training.process import widen_kernel_caches

COMMANDS = {
    "demo": Command("semcom.cli.demo:demo", "Watch sentences and terms cross a fading channel."),
    "train": Command("semcom.cli.train:train", "Train a system on your own data."),
    "send": Command("semcom.cli.send:send", "Turn messages into a SigMF recording, radio samples or audio."),
    "channel": Command("semcom.cli.channel:channel", "Pass a recording, a waveform or sound through a channel."),
    "receive": Command("semcom.cli.receive:receive", "Turn a recording or a live stream back into messages."),
    "eval": Command("semcom.cli.evaluate:evaluate", "Score systems across channels and SNRs."),
    "plot": Command("semcom.cli.plot:plot", "Draw result files."),
    "graph": Command("semcom.cli.graph:graph", "Score links and infer terms with a graph system."),
    "reproduce": Command("semcom.cli.reproduce:reproduce", "Run a paper's experiments, and draw its figures."),
    "serve": Command("semcom.cli.serve:serve", "Serve a page on which to watch messages cross a channel."),
    "check": Command("semcom.cli.check:check", "Check that a system keeps the rules of the link."),
}


def main(arguments: list[str] | None = None) -> None:
    widen_kernel_caches()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        about = "Semantic communication over fading channels, without channel state information."
        dispatch("semcom", about, COMMANDS, sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the last flush complains.
        sys.exit(141)
    except KeyboardInterrupt:
        remark("semcom: interrupted")
        sys.exit(130)
    except OSError as error:
        remark(f"semcom: {error.filename or 'output'}: {error.strerror or error}")
        sys.exit(1)
    except SemcomError as error:
        remark(f"semcom: {error}")
        sys.exit(1)
