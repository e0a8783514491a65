"""A writer of Neo4j's dump format, for stores of a version whose admin tool is not installed.

The current admin tool refuses a store that needs recovery, and only the current server could
recover it, which would also upgrade it. This writer copies the store's files and transaction
logs unchanged, so the version that loads the dump performs the recovery.
"""

import struct
import tarfile
from compression import zstd
from typing import IO

from dig_tag.server.layout import HomeLayout

FORMAT_MAGIC = b"DZV1"
# Precedes the tar archive in the compressed stream: magic, version, entry count, total bytes.
METADATA = struct.Struct(">4siqq")
LOCK_FILE_NAME = "database_lock"


def write_store_dump(layout: HomeLayout, file: IO[bytes]) -> None:
    """Write the store of a stopped server to `file`, in the form that `neo4j-admin` loads."""
    entries = {
        path.relative_to(root).as_posix(): path
        for root in (layout.database_directory, layout.transaction_directory)
        for directory, subdirectories, files in root.walk(on_error=_raise_error)
        for path in (directory / name for name in sorted(subdirectories + files))
        if path.name != LOCK_FILE_NAME
    }
    sizes = [path.stat().st_size for path in entries.values() if path.is_file()]
    file.write(FORMAT_MAGIC)
    options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
    with zstd.ZstdFile(file, "w", options=options) as stream:
        stream.write(METADATA.pack(b"zstd", 1, len(sizes), sum(sizes)))
        with tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive:
            for name, path in entries.items():
                archive.add(path, f"./{name}", recursive=False)


def _raise_error(error: OSError) -> None:
    """`Path.walk` skips an unreadable directory by default, which would truncate the dump."""
    raise error
