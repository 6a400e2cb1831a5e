"""The right to write to a store. It expires, so a crash leaves nothing to clear by hand."""

import logging
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel

from textshoal_core.errors import TextshoalError
from textshoal_core.location import Location
from textshoal_core.store.layout import Store

LIFETIME = 30.0
_LEASE = "lease.json"
_RENEW_EVERY = 5.0
# With no lock to take, wait this long to see whether a rival's write lands on top of ours.
_SETTLE = 1.0

log = logging.getLogger(__name__)


class Holder(BaseModel):
    token: str
    role: str
    host: str
    pid: int
    started: float
    expires: float

    @property
    def is_here(self) -> bool:
        return self.host == _this_host()

    @property
    def is_alive(self) -> bool:
        if time.time() > self.expires:
            return False
        if not self.is_here:
            return True
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host.partition(' ')[0]}"


def current_holder(store: Store) -> Holder | None:
    holder = _read(store.root / _LEASE)
    return holder if holder and holder.is_alive else None


def running_jobs(store: Store) -> list[Holder]:
    """Batch jobs whose working files lie in the store."""
    holders = (_read(file) for file in (store.root / "jobs").children())
    return [holder for holder in holders if holder and holder.is_alive]


class Lease:
    """Made by `take`, renewed in the background, and given back at the end of a `with` block."""

    def __init__(self, store: Store, role: str) -> None:
        self._store, self._role, self._token = store, role, uuid.uuid4().hex
        self._file = store.root / (f"jobs/{self._token}" if role == "job" else _LEASE)
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    @classmethod
    def take(cls, store: Store, role: str) -> "Lease | None":
        lease = cls(store, role)
        with store.exclusive():
            if current_holder(store):
                return None
            lease._write()
        if not store.root.is_local:
            time.sleep(_SETTLE)
        if not lease._is_ours():
            return None
        lease._renewer.start()
        return lease

    @classmethod
    def for_job(cls, store: Store) -> "Lease":
        """Shuts nobody out, but holds off erasure and the clearing of working files."""
        lease = cls(store, "job")
        lease._write()
        lease._renewer.start()
        return lease

    def check(self) -> None:
        if not self._is_ours():
            raise self.lost()

    def lost(self) -> TextshoalError:
        return TextshoalError(
            f"Another process has taken over the store at {self._store.root}, so this one stops. "
            "Nothing was lost."
        )

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        with self._store.exclusive():
            if self._is_ours():
                self._file.delete()

    def _is_ours(self) -> bool:
        holder = _read(self._file)
        return holder is not None and holder.token == self._token

    def _write(self) -> None:
        holder = Holder(
            token=self._token,
            role=self._role,
            host=_this_host(),
            pid=os.getpid(),
            started=psutil.Process().create_time(),
            expires=time.time() + LIFETIME,
        )
        self._file.write(holder.model_dump_json().encode())

    def _keep_renewing(self) -> None:
        while not self._released.wait(_RENEW_EVERY):
            try:
                with self._store.exclusive():
                    if self._is_ours():
                        self._write()
            except OSError as error:
                log.warning("Could not renew the lease: %s", error)


def _read(file: Location) -> Holder | None:
    with suppress(FileNotFoundError):
        return Holder.model_validate_json(file.read())
    return None


def _this_host() -> str:
    """Containers may share a host name, yet not their process ids."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.exists() else ''}"
