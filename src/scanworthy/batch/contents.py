"""Knowing files by their content, without reading them again on every run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scanworthy.batch.records import Record, Records
from scanworthy.errors import InputError
from scanworthy.files import file_digest, real_path, short_digest
from scanworthy.progress import count

_READERS = 4


def stamp(file: Path) -> str:
    """Changes when a file is written, even if its time is then set back. It only says when to look again."""
    try:
        status = file.stat()
    except OSError:
        return ""
    return short_digest(file.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def content_digests(files: Iterable[Path], records: Records) -> dict[Path, str | InputError]:
    """Each file's SHA-256, or why it has none."""
    by_folder = defaultdict(list)
    for file in dict.fromkeys(files):
        by_folder[file.parent].append(file)
    memory, stamps = records.under("digests"), {file: stamp(file) for same in by_folder.values() for file in same}
    names = {folder: short_digest(str(real_path(folder))) for folder in by_folder}
    known = {folder: (memory.read(name) or Record("", [{}])).rows[0] for folder, name in names.items()}
    unknown = [file for file in stamps if stamps[file] not in known[file.parent]]
    found = _read(unknown)
    for folder in dict.fromkeys(file.parent for file in unknown if isinstance(found[file], str)):
        known[folder] |= {stamps[f]: digest for f in by_folder[folder] if isinstance(digest := found.get(f), str)}
        memory.write(names[folder], Record("", [known[folder]]))
    return {file: found.get(file) or known[file.parent][stamps[file]] for file in stamps}


def _read(files: Sequence[Path]) -> dict[Path, str | InputError]:
    def digest(file: Path) -> str | InputError:
        try:
            return file_digest(file)
        except InputError as error:
            return error

    with ThreadPoolExecutor(_READERS) as pool:
        try:
            return dict(zip(files, count(pool.map(digest, files), "Identifying", f" of {len(files)}"), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
