"""Runs a command, and prints what it and its children used.

A process of its own, because Linux starts a child's peak memory at its parent's.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, usage = os.wait4(child, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, megabytes)
    sys.exit(os.waitstatus_to_exitcode(status))
