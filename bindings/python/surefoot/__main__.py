"""The `surefoot` command, and `python -m surefoot`: it hands over to the program that the package holds."""

import os
import signal
import subprocess
import sys

from . import _bundle


def main() -> None:
    command = [str(_bundle.PROGRAM), *sys.argv[1:]]
    if sys.platform == "win32":
        # No process can take another's place there. Ctrl-C reaches both, and is the program's to act on.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
