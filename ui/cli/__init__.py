"""The command line."""

import os

# Our jobs spread their own work over the cores. BLAS threads would only spin beside them, and starve a recorder.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# So would torch's, which made training beside another job take twice as long.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
