"""The public names, each of which is also `semcom.<name>`."""

from semcom.errors import CannotCarry, SemcomError
from semcom.evaluation.comparing import differences, pool
from semcom.evaluation.figures import plot
from semcom.evaluation.results import read_results, write_messages, write_results
from semcom.evaluation.rows import Result, Results
from semcom.evaluation.sweep import evaluate
from semcom.graph.graph import Graph
from semcom.graph.implicit_scores import ImplicitTask
from semcom.graph.implied import Implied, Meaning
from semcom.graph.options import GaeConfig, GraphMapConfig, GraphOptions, IsacConfig, VgaeConfig
from semcom.graph.reading.load import load_graph
from semcom.graph.recogniser import Recogniser
from semcom.graph.scores import TermScores, filtered_ranks, link_scores
from semcom.graph.splits import random_walks, split_links
from semcom.graph.train import train_graph
from semcom.graph.trained import TrainedGraph, load_trained_graph
from semcom.intervals import Estimate
from semcom.link.channels.block_fading import (
    AWGN,
    Arrival,
    Channel,
    Rayleigh,
    Rician,
    block_fading,
    complex_normal,
    unit_power,
)
from semcom.link.channels.options import ChannelOptions
from semcom.link.channels.time_varying import CarrierOffset, Doppler, Tdl
from semcom.link.checks import check_cut_channel, check_power
from semcom.link.simulation import observe, receive, simulate, transmit
from semcom.link.system import Decoded, Observation, Receiver, SideInformation, System, Transmitter
from semcom.radio.capture import Capture, read_capture
from semcom.radio.linear.modem import LinearModem
from semcom.radio.listening import Heard, listen
from semcom.radio.modem import Modem
from semcom.radio.recording import Recording, describe, read_recording, write_recording
from semcom.radio.tones.modem import ToneModem
from semcom.radio.waveform import Waveform, modulate, write_waveform
from semcom.systems import load_channel, load_system, trained_folder
from semcom.text.codec.train import train_codec
from semcom.text.corpus import Corpus, load_corpus
from semcom.text.forms import plain
from semcom.text.lmmap.config import LmMapConfig
from semcom.text.lmmap.train import train_lmmap
from semcom.text.messages import read_messages
from semcom.text.neural.config import CodecConfig
from semcom.text.options import CorpusOptions
from semcom.text.scores import TextScores, bleu1, sentence_similarity
from semcom.text.tigsc.config import PRESETS, AutoencoderConfig, GanConfig
from semcom.text.tigsc.own_parts import Signals
from semcom.text.tigsc.train import train_tigsc
from semcom.training.options import RunOptions
from semcom.training.process import tune_process
from semcom.training.ranks import across_ranks

__all__ = [
    "AWGN",
    "PRESETS",
    "Arrival",
    "AutoencoderConfig",
    "CannotCarry",
    "Capture",
    "CarrierOffset",
    "Channel",
    "ChannelOptions",
    "CodecConfig",
    "Corpus",
    "CorpusOptions",
    "Decoded",
    "Doppler",
    "Estimate",
    "GaeConfig",
    "GanConfig",
    "Graph",
    "GraphMapConfig",
    "GraphOptions",
    "Heard",
    "ImplicitTask",
    "Implied",
    "IsacConfig",
    "LinearModem",
    "LmMapConfig",
    "Meaning",
    "Modem",
    "Observation",
    "Rayleigh",
    "Receiver",
    "Recogniser",
    "Recording",
    "Result",
    "Results",
    "Rician",
    "RunOptions",
    "SemcomError",
    "SideInformation",
    "Signals",
    "System",
    "Tdl",
    "TermScores",
    "TextScores",
    "ToneModem",
    "TrainedGraph",
    "Transmitter",
    "VgaeConfig",
    "Waveform",
    "across_ranks",
    "bleu1",
    "block_fading",
    "check_cut_channel",
    "check_power",
    "complex_normal",
    "describe",
    "differences",
    "evaluate",
    "filtered_ranks",
    "link_scores",
    "listen",
    "load_channel",
    "load_corpus",
    "load_graph",
    "load_system",
    "load_trained_graph",
    "modulate",
    "observe",
    "plain",
    "plot",
    "pool",
    "random_walks",
    "read_capture",
    "read_messages",
    "read_recording",
    "read_results",
    "receive",
    "sentence_similarity",
    "simulate",
    "split_links",
    "train_codec",
    "train_graph",
    "train_lmmap",
    "train_tigsc",
    "trained_folder",
    "transmit",
    "tune_process",
    "unit_power",
    "write_messages",
    "write_recording",
    "write_results",
    "write_waveform",
]
