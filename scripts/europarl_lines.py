"""Make the record of what the shipped systems learned: python scripts/europarl_lines.py EUROPARL [HELD_OUT.txt ...]

At 17 bits a line, one other line in 36,000 is taken for a training line. The table is made slightly smaller, step by
step, until that befalls no line of the benchmark's validation and test files, or of the further files, in either form.
"""

import sys
from pathlib import Path

import numpy as np

import semcom
from semcom.files import read_lines
from semcom.text.training_lines import EUROPARL_RECORD, HashSet, Record, recorded_hashes

BITS, BUCKETS_A_LINE = 15, 1.1

folder, *further = map(Path, sys.argv[1:])
hashes = recorded_hashes(line for _, line in read_lines(next(folder.glob("train.*"))))
lines = [line for path in (folder / "valid.txt", folder / "test.txt", *further) for _, line in read_lines(path)]
held_out = np.setdiff1d(recorded_hashes([*lines, *map(semcom.plain, lines)]), hashes)

buckets = round(BUCKETS_A_LINE * len(hashes))
while (record := HashSet.reduced(hashes, buckets, BITS)).holds(held_out).any():
    buckets -= 1
EUROPARL_RECORD.write_bytes(Record((record,)).as_file())
print(f"{len(hashes):,} hashes in {EUROPARL_RECORD.stat().st_size:,} bytes; one false match in", end=" ")
print(f"{(buckets << BITS) / len(hashes):,.0f}, and none among {len(held_out):,} held-out lines")
