"""Run a command until standard input closes, so that it ends even if its owner is killed."""

import os
import subprocess
import sys
import threading


def _end_with_input(child: subprocess.Popen[bytes]) -> None:
    os.read(sys.stdin.fileno(), 1)
    child.terminate()


if __name__ == "__main__":
    command = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=_end_with_input, args=[command], daemon=True).start()
    sys.exit(command.wait())
