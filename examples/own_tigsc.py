"""Ti-GSC with a suppressor, a critic and an added loss of your own. From this folder:

python own_tigsc.py CORPUS my-ti-gsc 2000
semcom eval --system my-ti-gsc@own_tigsc:Suppressor ti-gsc --data CORPUS
"""

import sys

from torch import nn

import semcom


class Suppressor(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.gru = nn.GRU(features, 32, batch_first=True, bidirectional=True)
        self.correction = nn.Linear(64, features)

    def forward(self, received):  # (batch, tokens, features) to the same shape
        return received + self.correction(self.gru(received)[0])


class Critic(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, 32), nn.LeakyReLU(), nn.Linear(32, 1))

    def forward(self, signal):  # (batch, tokens, features) to (batch,)
        return self.layers(signal).mean((1, 2))


def peak_penalty(signals):
    """Penalises each burst's peak power, which at a mean power of 1 is its peak-to-average ratio."""
    power = signals.sent.reshape(len(signals.sent), -1, 2).square().sum(-1)
    return 0.01 * power.amax(1).mean()


if __name__ == "__main__":
    data, folder, steps = sys.argv[1:]
    corpus, run = semcom.load_corpus(data), semcom.RunOptions(steps=int(steps))
    semcom.train_tigsc(corpus, folder, run=run, suppressor=Suppressor, critic=Critic, added_loss=peak_penalty)
