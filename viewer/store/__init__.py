"""The server's persistent data: a SQLite database and files, in a folder that several processes can share."""

from viewer.store.entry import Entry, Share
from viewer.store.store import Store
from viewer.store.upload import Upload

__all__ = ["Entry", "Share", "Store", "Upload"]
