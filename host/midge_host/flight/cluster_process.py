"""The process in which a cluster's worker has its flights flown. It reads a parcel and then seeds, and answers each."""

import gc
import logging
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
from dataclasses import replace
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from midge_host.flight.cluster_worker import Answer
from midge_host.flight.debrief import fly_and_debrief
from midge_host.runtimes.modules import describe
from midge_tools.errors import MidgeError


def serve(folder: Path) -> None:
    """The folder is its own, and empty."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)  # as the command does
    requests, answers = SimpleQueue[Any](), os.fdopen(os.dup(1), "wb")
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), requests, folder), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the user's code prints is not an answer
    logging.getLogger().addHandler(QueueHandler(warnings := SimpleQueue[logging.LogRecord]()))
    tempfile.tempdir, files = str(folder), folder / "files"
    parcel, on = pickle.loads(requests.get())
    sortie, working_folder = parcel.unpack(files)
    os.chdir(working_folder)

    def as_at_home(text: str) -> str:
        return text.replace(str(files), "")

    while True:
        seed = requests.get()
        try:
            result = fly_and_debrief(replace(sortie, seed=seed), on)
        except Exception as error:
            answer = Answer(error=as_at_home(str(error) if isinstance(error, MidgeError) else describe(error)))
        else:
            if "notices" in result.summary:
                result.summary["notices"] = list(map(as_at_home, result.summary["notices"]))
            logged = [as_at_home(warnings.get().getMessage()) for _ in range(warnings.qsize())]
            answer = Answer(result.summary, result.files, logged)
        pickle.dump(pickle.dumps(answer), answers)
        answers.flush()


def _listen(pipe: BinaryIO, requests: SimpleQueue[Any], folder: Path) -> None:
    """The pipe closes if the worker dies, and then this process ends, even in mid-flight."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    serve(Path(sys.argv[1]).resolve())
