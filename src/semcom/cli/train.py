"""`semcom train`."""

from semcom.cli.parsing import Command, dispatch
from semcom.training.process import tune_process

SYSTEMS = {
    "lm-map": Command("semcom.cli.train_text:lm_map", "Text: a codebook, and a language model as the prior."),
    "ti-gsc": Command("semcom.cli.train_text:ti_gsc", "Text: an autoencoder, with a GAN in place of CSI."),
    "deepsc": Command("semcom.cli.train_text:deepsc", "Text: that autoencoder alone."),
    "codec": Command("semcom.cli.train_text:codec", "Text: an encoder and a decoder of your own."),
    "graph-map": Command(
        "semcom.cli.train_graph:graph_map", "Graph: a learned rule as the prior, and fitted codewords."
    ),
    "isac": Command("semcom.cli.train_graph:isac", "Graph: a rule taught without showing a link."),
    "gae": Command("semcom.cli.train_graph:gae", "Graph: an autoencoder, whose embeddings cross the channel."),
    "vgae": Command("semcom.cli.train_graph:vgae", "Graph: a variational one."),
}


def train(program: str, arguments: list[str]) -> None:
    tune_process()
    dispatch(program, "Train a system. After a kill, the same command resumes.", SYSTEMS, arguments)
