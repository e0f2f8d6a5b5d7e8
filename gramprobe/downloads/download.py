"""Download a data set, so that its folder appears whole or not at all."""

import shutil
from functools import partial
from pathlib import Path

import pooch
import requests

from gramprobe.downloads.arrivals import why_not_data
from gramprobe.downloads.catalogue import DataSet
from gramprobe.errors import UserError
from gramprobe.messages import shows_progress
from gramprobe.storage.atomic import whole_folder
from gramprobe.storage.hashing import file_hash

_RETRIES = 3
_TIMEOUT_SECONDS = 60
_PASSING = (408, 425, 429)  # The server timed out, or asks for patience.
_CAUSES = {
    **dict.fromkeys((401, 403, 407), "The server or a proxy wants a login or a permission"),
    **dict.fromkeys((404, 410), "The file has been moved or removed"),
}


def download(name: str, data_set: DataSet, folder: Path, mirror: str | None = None) -> None:
    """Download a data set into `folder/name`. A mirror serves its files as `MIRROR/NAME/FILE`."""
    # Files that arrived whole wait here, so that a second try needs only the rest.
    arrivals = folder / f".{name}.downloads"
    files = []
    for address, digest in data_set.files.items():
        file = address.rpartition("/")[2]
        source = f"{mirror.rstrip('/')}/{name}/{file}" if mirror else address
        files.append(_download_file(source, digest, arrivals / file))
    try:
        with whole_folder(folder / name) as scratch:
            for path in files:
                if data_set.repack:
                    data_set.repack(path, scratch)
                else:
                    path.rename(scratch / path.name)
    except UserError:  # An archive with the wrong content must not serve the next try.
        shutil.rmtree(arrivals)
        raise
    shutil.rmtree(arrivals)


def _download_file(address: str, digest: str | None, target: Path) -> Path:
    """Download one file, trying again after faults that may pass, and check what arrived."""
    pooch.get_logger().setLevel("WARNING")
    store = pooch.create(
        target.parent,
        base_url="",
        registry={target.name: digest},
        urls={target.name: address},
        retry_if_failed=_RETRIES,
    )
    try:
        return Path(store.fetch(target.name, downloader=partial(_receive, target.name, digest)))
    except requests.RequestException as error:
        is_the_servers = isinstance(error, requests.HTTPError)
        remedy = "The server is failing or busy: wait" if is_the_servers else "Check the connection"
        raise UserError(
            f"Could not download {address} in {_RETRIES + 1} tries ({error}). {remedy}, and run the "
            "command again."
        ) from None
    except ValueError:
        raise UserError(
            f"{address} has the wrong checksum (SHA-256 {digest} was expected), so it was not kept. "
            "Either it was damaged on the way or its publisher has changed it."
        ) from None


def _receive(name: str, digest: str | None, address: str, file: str, store: pooch.Pooch) -> None:
    """Save one reply in `file`. A `UserError` ends pooch's tries, since another would get the same."""
    content_types = [""]

    def check_status(reply: requests.Response, **_: object) -> None:
        """Refuse a status that won't change, and note what kind of content follows."""
        content_types.append(reply.headers.get("Content-Type", ""))
        if 400 <= reply.status_code < 500 and reply.status_code not in _PASSING:
            cause = _CAUSES.get(reply.status_code, "The server refuses the request")
            raise UserError(
                f"{address} answered {reply.status_code} {reply.reason}. {cause}. Give a --mirror "
                "that serves the file, or check the one that you gave."
            )

    pooch.HTTPDownloader(
        progressbar=shows_progress(),
        chunk_size=1 << 16,
        timeout=_TIMEOUT_SECONDS,
        hooks={"response": check_status},
    )(address, file, store)
    if digest and file_hash(Path(file)) == digest:
        return
    if found := why_not_data(Path(file), name, content_types[-1]):
        raise UserError(
            f"{address} sent {found}, and not {name}{' (wrong checksum)' * bool(digest)}. It was not "
            "kept. Open the address in a browser to see why, or give a --mirror."
        )
