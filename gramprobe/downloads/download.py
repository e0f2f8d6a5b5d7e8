"""Download a data set, so that its folder appears whole or not at all."""

import shutil
from pathlib import Path

import pooch
import requests

from gramprobe.downloads.catalogue import DataSet
from gramprobe.errors import UserError
from gramprobe.storage.atomic import whole_folder

_RETRIES = 3
_TIMEOUT_SECONDS = 60


def download(name: str, data_set: DataSet, folder: Path, mirror: str | None = None) -> None:
    """A mirror serves each of the publisher's files as `MIRROR/NAME/FILE`."""
    # Files that arrived whole wait here, so that a second try needs only the rest.
    arrivals = folder / f".{name}.downloads"
    files = []
    for address, digest in data_set.files.items():
        file = address.rpartition("/")[2]
        source = f"{mirror.rstrip('/')}/{name}/{file}" if mirror else address
        files.append(_download_file(source, digest, arrivals / file))
    with whole_folder(folder / name) as scratch:
        for path in files:
            if data_set.repack:
                data_set.repack(path, scratch)
            else:
                path.rename(scratch / path.name)
    shutil.rmtree(arrivals)


def _download_file(address: str, digest: str | None, target: Path) -> Path:
    pooch.get_logger().setLevel("WARNING")
    store = pooch.create(
        target.parent,
        base_url="",
        registry={target.name: digest},
        urls={target.name: address},
        retry_if_failed=_RETRIES,
    )
    downloader = pooch.HTTPDownloader(
        progressbar=True, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS
    )
    try:
        return Path(store.fetch(target.name, downloader=downloader))
    except requests.RequestException as error:
        raise UserError(
            f"Could not download {address} in {_RETRIES + 1} tries ({error}). Check the connection "
            "and run the command again."
        ) from None
    except ValueError:
        raise UserError(
            f"{address} has the wrong checksum (SHA-256 {digest} was expected), so it was not kept. "
            "Either it was damaged on the way or its publisher has changed it."
        ) from None
