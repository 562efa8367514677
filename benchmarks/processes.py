"""Python child processes, each leading a process group of its own and writing a log of its own."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
Process = subprocess.Popen[bytes]


class Processes:
    """`env` is added to the environment of those started later."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: list[Process] = []
        self.env: dict[str, str] = {}

    def environment(self) -> dict[str, str]:
        return os.environ | self.env

    def start(self, *arguments: str) -> Process:
        with (self.folder / f"process-{len(self.processes):03}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=ROOT,
                env=self.environment(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def kill(self, process: Process) -> None:
        """With SIGKILL, and its children too."""
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def kill_all(self) -> None:
        for process in self.processes:
            self.kill(process)

    def logs(self) -> str:
        return "\n".join(path.read_text() for path in sorted(self.folder.glob("process-*.log")))
