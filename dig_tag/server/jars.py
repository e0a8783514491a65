"""The lock file of Neo4j's jars, and their download."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
lazy import hashlib
lazy from concurrent.futures import ThreadPoolExecutor

lazy import httpx
lazy from jgo.constants import MAVEN_CENTRAL_URL
lazy from rich.console import Console
lazy from rich.progress import BarColumn, DownloadColumn, Progress

from dig_tag import settings
from dig_tag.errors import Unavailable
lazy from dig_tag.files import open_atomic

LOCK_FILE = Path(__file__).with_name("jars.tsv")
MAX_CONNECTIONS = 8
MAX_ATTEMPTS = 3
TIMEOUT_SECONDS = 20


class LockedJar(NamedTuple):
    path: str  # Relative to the root of a Maven repository.
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def read_locked_jars() -> list[LockedJar]:
    rows = (line.split("\t") for line in LOCK_FILE.read_text(encoding="utf-8").splitlines())
    return [LockedJar(path, int(size), sha256) for path, size, sha256 in rows]


@cache
def get_neo4j_version() -> str:
    _, _, remainder = LOCK_FILE.read_text(encoding="utf-8").partition("\norg/neo4j/neo4j/")
    return remainder.partition("/")[0]


def download_missing_jars(jars: Sequence[LockedJar], directory: Path) -> None:
    """Download each jar that is absent from `directory` or corrupt. The caller holds a lock."""
    directory.mkdir(parents=True, exist_ok=True)
    for partial_file in directory.glob(".*.part"):
        partial_file.unlink()
    if missing_jars := [jar for jar in jars if not _is_intact(jar, directory / jar.name)]:
        _download_jars(missing_jars, directory)


def _is_intact(jar: LockedJar, path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == jar.sha256
    except FileNotFoundError:
        return False


def _download_jars(jars: Sequence[LockedJar], directory: Path) -> None:
    repository = settings.get_maven_mirror_url() or MAVEN_CENTRAL_URL
    try:
        client = httpx.Client(base_url=repository, follow_redirects=True, timeout=TIMEOUT_SECONDS)
    except httpx.InvalidURL:
        raise Unavailable("DIG_TAG_MAVEN_URL is not a valid URL. Correct or unset it.") from None
    progress = Progress(
        "Downloading Neo4j", BarColumn(), DownloadColumn(), console=Console(stderr=True)
    )
    task = progress.add_task("", total=sum(jar.size for jar in jars))
    download_jar = partial(_download_jar, client, directory, partial(progress.advance, task))
    # The client closes first, which aborts the other downloads after one has failed.
    with progress, ThreadPoolExecutor(MAX_CONNECTIONS) as pool, client:
        list(pool.map(download_jar, jars))


def _download_jar(
    client: httpx.Client, directory: Path, advance_progress: Callable[[int], None], jar: LockedJar
) -> None:
    for _ in range(MAX_ATTEMPTS):
        digest, byte_count = hashlib.sha256(), 0
        try:
            with (
                client.stream("GET", jar.path) as response,
                open_atomic(directory / jar.name) as file,
            ):
                for chunk in response.raise_for_status().iter_bytes():
                    byte_count += len(chunk)
                    advance_progress(len(chunk))
                    digest.update(chunk)
                    file.write(chunk)
                    if byte_count > jar.size:
                        break
                if digest.hexdigest() != jar.sha256:
                    raise httpx.DecodingError("its content does not match the locked SHA-256")
            return
        except httpx.HTTPStatusError as error:
            cause = f"HTTP status {error.response.status_code}"
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
        advance_progress(-byte_count)
    repository = client.base_url.copy_with(userinfo=b"")
    raise Unavailable(
        f"Cannot download {jar.name} from {repository}: {cause}. Check the network and try "
        "again, set DIG_TAG_MAVEN_URL to a mirror of Maven Central, or set NEO4J_URI to use "
        "your own server."
    )
