"""`python -m benchmarks.latency.peak_memory COMMAND...` prints the command's peak resident memory in MiB.

This is a process of its own because a child's peak starts from its parent's, so the parent must be small.
"""

import resource
import subprocess
import sys

if __name__ == "__main__":
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    units_per_mib = 2**20 if sys.platform == "darwin" else 2**10
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / units_per_mib)
