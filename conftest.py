import os

# Two processes run the tests, so each keeps to one thread. Tests of threads ask for more themselves.
os.environ.setdefault("OMP_NUM_THREADS", "1")
