"""Runs a command with its input and output each held back for so many seconds, as over a long link."""

import os
import queue
import subprocess
import sys
import threading
import time


def carry(source: int, sink: int, seconds: float) -> None:
    held: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def read() -> None:
        while chunk := os.read(source, 1 << 16):
            held.put((time.monotonic() + seconds, chunk))
        held.put((0, b""))

    threading.Thread(target=read, daemon=True).start()
    with open(sink, "wb") as output:
        while (item := held.get())[1]:
            time.sleep(max(0, item[0] - time.monotonic()))
            output.write(item[1])
            output.flush()


if __name__ == "__main__":
    (inner_input, feed), (drain, inner_output) = os.pipe(), os.pipe()
    command = subprocess.Popen(sys.argv[2:], stdin=inner_input, stdout=inner_output)
    os.close(inner_input)
    os.close(inner_output)
    threading.Thread(target=carry, args=(0, feed, float(sys.argv[1])), daemon=True).start()
    carry(drain, 1, float(sys.argv[1]))
    sys.exit(command.wait())
