"""The embedded default's broker: kombu's filesystem transport, made safe between processes."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **options: Any) -> None:
        # kombu writes in place, so a worker can read half a file and die of it. A rename is atomic.
        folder = Path(self.data_folder_out)
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = folder / f"{time.time_ns()}_{uuid.uuid4()}.part"
        unfinished.write_text(dumps(payload), encoding="utf-8")
        unfinished.rename(unfinished.with_suffix(f".{queue}.msg"))


class Transport(filesystem.Transport):
    Channel = Channel

    def establish_connection(self) -> Any:
        Path(self.client.transport_options["data_folder_in"]).mkdir(parents=True, exist_ok=True)
        return super().establish_connection()
