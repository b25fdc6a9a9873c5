"""Compare iSAC's feedback as the paper has it, one distance an iteration, with a score for every guess.

    python benchmarks/isac_feedback.py CA-GrQc.txt -o results/graph/feedback.json

The small graph is the characters of Les Misérables, which networkx ships. Links are split 85/5/10.
"""

import argparse
from pathlib import Path

import networkx
import numpy as np

from semcom import IsacConfig, RunOptions, link_scores, load_graph, split_links
from semcom.experiments.points import Key, SeedMeans, write_points
from semcom.graph.train import learn, learner_for

# The entropy term would drown one distance's faint gradient, so that form goes without it, as in the paper.
# With a small batch, one distance says more about each guess.
FORMS = {
    "a score for every guess": IsacConfig(),
    "one distance": IsacConfig(feedback="distance", entropy=0),
    "one distance, for 4 terms and 2 guesses each": IsacConfig(feedback="distance", entropy=0, batch=4, samples=2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("-o", "--output", type=Path)
    options = parser.parse_args()

    means = SeedMeans()
    graphs = {"les misérables": networkx.les_miserables_graph(), options.graph.stem.lower(): options.graph}
    for name, graph in zip(graphs, map(load_graph, graphs.values()), strict=True):
        for seed in range(options.seeds):
            split = split_links(graph, seed)
            for form, config in FORMS.items():
                learner = learner_for(split.train, config, seed)
                learn(learner, RunOptions(seed=seed))
                found = link_scores(learner.rule().score, graph, split.test, np.random.default_rng([seed, 5]))
                traffic = dict(
                    zip(("term symbols", "index bits", "feedback bits"), learner.traffic.tolist(), strict=True)
                )
                for measure, value in {"accuracy": found["accuracy"], "auc": found["auc"], **traffic}.items():
                    means.add(Key(measure, form, name), value, len(split.test))
    for key, estimate, *_ in means.points():
        print(f"{key.condition}, {key.system}, {key.measure}: {estimate}")
    if options.output:
        write_points(options.output, " and ".join(graphs), means.points())


if __name__ == "__main__":
    main()
