"""An encoder and a decoder of your own, trained in Doppler fading. From this folder:

python own_codec.py CORPUS my-gru 2000
semcom eval --system my-gru@own_codec:build deepsc --channel doppler --data CORPUS
"""

import sys

from torch import nn

import semcom

WIDTH, SYMBOLS_PER_TOKEN = 64, 8


class Encoder(nn.Module):
    def __init__(self, vocabulary):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, 2 * SYMBOLS_PER_TOKEN)

    def forward(self, ids):  # (batch, tokens) to (batch, tokens, I and Q of each symbol)
        return self.embedding(ids)


class Decoder(nn.Module):
    def __init__(self, vocabulary):
        super().__init__()
        self.gru = nn.GRU(2 * SYMBOLS_PER_TOKEN, WIDTH, batch_first=True, bidirectional=True)
        self.output = nn.Linear(2 * WIDTH, vocabulary)

    def forward(self, received):  # The channel's output to logits, (batch, tokens, vocabulary)
        return self.output(self.gru(received)[0])


def build(vocabulary):
    return Encoder(vocabulary), Decoder(vocabulary)


if __name__ == "__main__":
    data, folder, steps = sys.argv[1:]
    config = semcom.CodecConfig(vocabulary=1000, channel="doppler", learning_rate=0.02)
    with semcom.across_ranks():  # So that torchrun can start it too.
        semcom.train_codec(semcom.load_corpus(data), folder, build, config, semcom.RunOptions(steps=int(steps)))
