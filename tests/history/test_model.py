"""Random histories are rewound to random times, and must match a model that keeps every state."""

import hashlib
import itertools
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from rbs_core.documents.queries.builder import IndexLimits
from rbs_core.documents.queries.copies import CopyLimits
from rbs_core.model.clock import SECOND, iso_time
from tests.files.helpers import download, drive, upload
from tests.history.calls import history_of, random_text, rewind
from tests.live.clients import Copy, open_live
from tests.support.in_process import MovableClock
from tests.support.waiting import eventually

SEEDS, STEPS = 3, 90
COLLECTIONS = ("/c", "/c/a/sub", "/c2")
# Deadlines fall halfway between two jumps of the clock.
JUMP_SECONDS = 100
TEXTS = ("", "", random_text(6000, 1), random_text(9000, 2))


@dataclass(frozen=True)
class Document:
    data: dict
    # It rises with each create, and so gives the place in listings.
    number: int
    created_at: str
    expires_at: str | None
    # Each upload's bytes differ from all others.
    file: bytes | None


class Model:
    """Makes each call to the server, and to its own documents."""

    def __init__(self, admin, clock, seed):
        self.admin, self.clock, self.random = admin, clock, random.Random(seed)
        self.root = f"/seeds/{seed}"
        self.paths = [f"{self.root}{collection}/{name}" for collection in COLLECTIONS for name in "abc"]
        self.documents, self.states, self.expired = {}, [], set()
        self.history = defaultdict(list)
        self.totals = Counter()
        self.numbers = itertools.count()

    def step(self):
        self.clock.advance(1)
        self.states.append((iso_time(self.clock()), dict(self.documents)))
        self.clock.advance(1)
        steps = (self.put, self.batch, self.upload, self.delete, self.delete_collection, self.jump, self.rewind)
        self.random.choices(steps, (10, 3, 2, 3, 1, 1, 4))[0]()

    def put(self):
        fields = self._some_put()
        self._note_put(fields, self.admin.call("PUT_DOCUMENT", fields))

    def batch(self):
        paths = self.random.choices(self.paths[:3], k=4)
        writes = [self.random.choice(({"delete": {"path": path}}, {"put": self._some_put(path)})) for path in paths]
        for write, meta in zip(writes, self.admin.call("WRITE_BATCH", {"writes": writes})["data"], strict=True):
            if meta:
                self._note_put(write["put"], meta)
            else:
                self._set(write["delete"]["path"], None)

    def upload(self):
        path, content = self.random.choice(self.paths), b"file %d" % next(self.numbers)
        self._note_put({"path": path, "data": {}}, upload(self.admin, path, content).response, content)

    def delete(self):
        path = self.random.choice(self.paths)
        assert self.admin.delete(path).status == 204
        self._set(path, None)

    def delete_collection(self):
        collection = self.root + self.random.choice(COLLECTIONS)
        self.admin.call("DELETE_COLLECTION", {"collectionPath": collection})
        for path in self._beneath(collection):
            self._set(path, None)

    def jump(self):
        self.clock.advance(JUMP_SECONDS * SECOND)
        for path, document in list(self.documents.items()):
            if self._is_overdue(document):
                self.expired.add(self.documents.pop(path).number)

    def rewind(self):
        to, state = self.random.choice(self.states)
        root = self.random.choice((self.root, self.root, f"{self.root}/c", f"{self.root}/c/a"))
        counts = Counter()
        for path in self._beneath(root):
            earlier = state.get(path)
            if earlier == self.documents.get(path):
                continue
            if earlier and (earlier.number in self.expired or self._is_overdue(earlier)):
                counts["skipped"] += 1
            else:
                counts["restored" if earlier else "deleted"] += 1
                self._set(path, earlier, is_rewind=True)
        assert rewind(self.admin, root, to) == (counts["restored"], counts["deleted"], counts["skipped"])
        self.totals += counts
        self.check_documents()

    def check_documents(self):
        for collection in (self.root + each for each in COLLECTIONS):
            held = [(path, each) for path, each in self.documents.items() if path.rpartition("/")[0] == collection]
            held.sort(key=lambda item: item[1].number)
            found = self.admin.call("QUERY_DOCUMENTS", {"path": collection})["data"]
            assert list(map(_shown, found)) == [_expected(*each) for each in held]
            query = {"path": collection, "where": {"n": {"GTE": 0}}, "orderBy": {"field": "n"}}
            ranked = sorted((each for each in held if "n" in each[1].data), key=lambda item: item[1].data["n"])
            assert [each["path"] for each in self.admin.call("QUERY_DOCUMENTS", query)["data"]] == list(dict(ranked))

    def check_files_and_histories(self):
        for path in self.paths:
            changes = [each for each in history_of(self.admin, path) if each["changedBy"]]
            assert [(each["data"], each.get("rewind", False)) for each in changes] == self.history[path][::-1]
            if (document := self.documents.get(path)) and document.file:
                assert download(self.admin, path).content == document.file

    def _some_put(self, path=None):
        data = {"n": self.random.randrange(2)} | self.random.choice(({}, {"text": self.random.choice(TEXTS)}))
        deadline = {"ttlInSeconds": self.random.choice((50, 250))} if self.random.random() < 0.12 else {}
        return {"path": path or self.random.choice(self.paths), "data": data, **deadline}

    def _note_put(self, fields, meta, file=None):
        old = self.documents.get(fields["path"]) or Document({}, next(self.numbers), meta["createdAt"], None, None)
        new = replace(old, data=old.data | fields["data"], expires_at=meta.get("expiresAt"), file=file or old.file)
        self._set(fields["path"], new)

    def _set(self, path, document, is_rewind=False):
        if document or path in self.documents:
            self.history[path].append((document and document.data, is_rewind))
        self.documents.pop(path, None)
        if document:
            self.documents[path] = document

    def _beneath(self, root):
        return [path for path in self.paths if f"{path}/".startswith(f"{root}/")]

    def _is_overdue(self, document):
        return document.expires_at is not None and document.expires_at <= iso_time(self.clock())


def _shown(found):
    return found["path"], found["data"], found["createdAt"], found.get("expiresAt"), found.get("file", {}).get("sha256")


def _expected(path, document):
    digest = document.file and hashlib.sha256(document.file).hexdigest()
    return path, document.data, document.created_at, document.expires_at, digest


def test_random_histories_are_rewound_to_random_times(deploy, serve_in_process, tmp_path):
    deployment = deploy(drive(indexes=[{"collection": "/seeds/{seed}/c", "fields": ["n"]}]))
    clock, limits = MovableClock(), (IndexLimits(shared_build_after_seconds=0), CopyLimits(queries_in_a_round=1))
    server = serve_in_process(deployment=deployment, clock=clock, limits=limits, files_url=tmp_path.as_uri())
    admin, totals = server.admin("drive"), Counter()
    eventually(lambda: admin.call("rbs.admin.request.DESCRIBE_PROJECT")["indexesBuilding"] == 0)
    for seed in range(SEEDS):
        model = Model(admin, clock, seed)
        with open_live(server.anonymous("drive")) as socket:
            socket.send({"type": "watch", "id": "w", "path": f"{model.root}/c2"})
            for _ in range(STEPS):
                model.step()
            model.check_documents()
            model.check_files_and_histories()
            wanted = {path: each.data for path, each in model.documents.items() if "/c2/" in path}
            socket.send({"type": "sync", "id": 1})
            copy = Copy()
            while (frame := socket.receive())["type"] != "synced":
                frame.pop("rewind", None)
                copy.apply(frame)
            while {path: each["data"] for path, each in copy.documents.items()} != wanted:
                # An expiry reaches a watch once it is swept.
                copy.apply(socket.receive())
        totals += model.totals
    assert min(totals[outcome] for outcome in ("restored", "deleted", "skipped")) > 0
