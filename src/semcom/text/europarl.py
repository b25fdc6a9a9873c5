"""Downloading the English side of Europarl v7 (Koehn 2005)."""

import shutil
import tarfile
from pathlib import Path

from semcom.errors import SemcomError
from semcom.files import cache_folder, download, replacing

URL = "https://www.statmt.org/europarl/v7/fr-en.tgz"
SHA256 = "80f5d52113e23bfe51f890569ed69d2a1348127bca0894d07d1d23e0d0fac1e9"
MEMBER = "europarl-v7.fr-en.en"


def fetch_europarl() -> Path:
    """The path of the English text, which is downloaded, checked and unpacked on first use."""
    path = cache_folder() / MEMBER
    if not path.exists():
        with tarfile.open(download(URL, SHA256)) as archive, replacing(path) as draft, draft.open("wb") as file:
            member = archive.extractfile(MEMBER)
            if member is None:
                raise SemcomError(f"{URL}: {MEMBER} is not a file")
            shutil.copyfileobj(member, file)
    return path
