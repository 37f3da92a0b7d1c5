"""The secret and the port of a sitting, kept until it is over so that it survives a restart."""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from padma_gpu.files.atomic import atomic
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.record import sitting_name


@dataclass
class Address:
    secret: str = field(default_factory=lambda: secrets.token_hex(16))
    ports: list[int] = field(default_factory=list)
    """Those from which a page of this sitting may have been loaded, the latest first."""


class AddressNote:
    """Each person has their own, so that one's page never reaches the next one's sitting."""

    def __init__(self, folder: OutputFolder, subject: str) -> None:
        self._path, self._scratch = folder.record / sitting_name(subject), folder.scratch

    def read(self) -> Address:
        """That of the sitting that was interrupted, or else a new one."""
        with suppress(OSError, ValueError, TypeError):
            secret, ports = json.loads(self._path.read_bytes())
            if re.fullmatch(r"[0-9a-f]{32}", secret) and all(0 < port < 65536 for port in ports):
                return Address(secret, list(map(int, ports)))
        return Address()

    def write(self, address: Address) -> None:
        with atomic(self._path, within=self._scratch) as scratch:
            scratch.touch(0o600)  # no other account may read it
            scratch.write_text(json.dumps([address.secret, address.ports]))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
