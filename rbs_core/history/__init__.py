"""Each document's past changes, and the rewind of documents to an earlier time."""
