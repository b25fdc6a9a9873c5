"""How often lm-ldpc passes a lost line unflagged, and how often it doubts a right one.

python benchmarks/lm_ldpc_trust.py EUROPARL/test.txt results/baselines/lm-ldpc-trust.json
"""

import sys
from pathlib import Path

import semcom
from semcom.files import write_json
from semcom.intervals import mean_of


def outcomes(system, lines, repeats, snr_db):
    """Each line meets fresh noise `repeats` times. Sionna decodes blocks of one length far faster together."""
    sent = lines * repeats
    answers = semcom.simulate(system, sent, semcom.AWGN(), snr_db, seed=round(100 + 10 * snr_db))
    lost = [not answer.doubted for line, answer in zip(sent, answers, strict=True) if answer.text != line]
    doubted = sum(answer.doubted for line, answer in zip(sent, answers, strict=True) if answer.text == line)
    counts = {"sent": len(sent), "lost": len(lost), "unflagged": sum(lost), "right_but_doubted": doubted}
    return {"snr_db": snr_db, **counts}


def main(data, output):
    system, lines = semcom.load_system("lm-ldpc"), [text for _, text in semcom.read_messages(data, "plain")]
    short = [line for line in lines if len(line.split()) <= 6][:8]
    pages = [" ".join(lines[start : start + 7]) for start in (0, 7)]
    assert min(map(len, semcom.transmit(system, pages))) > 600  # Long enough for the LDPC code.
    runs = [{"code": "polar", **outcomes(system, lines[:12] + short, 70, snr_db)} for snr_db in (-3, -1.5, 0)]
    runs.append({"code": "LDPC", **outcomes(system, pages, 200, 0.6)})
    unflagged, lost = (sum(run[name] for run in runs) for name in ("unflagged", "lost"))
    share = mean_of([1] * unflagged + [0] * (lost - unflagged), (0, 1))
    write_json(Path(output), {"runs": runs, "unflagged_share_of_lost": share._asdict()})


if __name__ == "__main__":
    main(*sys.argv[1:])
