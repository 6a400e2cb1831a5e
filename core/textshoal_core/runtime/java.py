"""Java 17, the one version that both Spark 3.5 and Kafka 4 run on."""

import asyncio
import logging
import os
import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from textshoal_core.cache import cached_folder
from textshoal_core.errors import TextshoalError
from textshoal_core.progress import console

VERSION = 17
_USUAL_PLACES = ("usr/lib/jvm/*", "Library/Java/JavaVirtualMachines/*/Contents/Home")

log = logging.getLogger(__name__)


@cache
def java_home() -> Path:
    for home in installed_homes():
        release = home / "release"
        if (
            (home / "bin" / "java").exists()
            and release.exists()
            and re.search(rf'JAVA_VERSION="{VERSION}[."]', release.read_text())
        ):
            return home
    return cached_folder("java", str(VERSION), _install) / "lib" / "jvm"


def java() -> str:
    return str(java_home() / "bin" / "java")


def installed_homes() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home)
    if program := shutil.which("java"):
        yield Path(program).resolve().parent.parent
    for pattern in _USUAL_PLACES:
        yield from sorted(Path("/").glob(pattern))


def _install(folder: Path) -> None:
    import rattler

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"openjdk={VERSION}"],
            gateway=rattler.Gateway(cache_dir=folder / "downloads"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, folder, cache_dir=folder / "downloads", show_progress=console.is_terminal
        )

    log.info("Java %s is not installed; downloading it into %s, once", VERSION, folder)
    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class
        raise TextshoalError(
            f"Java {VERSION} is needed, and downloading it failed: {error}. "
            "Install it, or point JAVA_HOME at it."
        ) from error
    shutil.rmtree(folder / "downloads")
