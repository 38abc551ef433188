"""BM25 and dense search over any set of texts, and the fusion of their rankings."""

from __future__ import annotations

import re
import sqlite3
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gammasmith.knowledge.embedding import Vectors
from gammasmith.texts import plain

Scores = dict[str, float]

_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|\d[dD]\b|[A-Z]?[^\W\d_A-Z]+|[A-Z]")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about also an and any are as at be but by can do does each for from give has have how i if in into is it
        its me my no not of on only or our please report return should so that the their them then there these they
        this to us use using want was we what when where which will with would you""",
    )
)
_FUSION_OFFSET = 10
_DEPTH = 100


def words(text: str) -> list[str]:
    """Lower-case words, with CamelCase and snake_case taken apart and dotted initials joined."""
    text = re.sub(r"\b(?:[A-Za-z]\.){2,}", lambda match: match[0].replace(".", "") + " ", text)
    return [word.lower() for word in _WORD.findall(text)]


def keywords(text: str) -> list[str]:
    return [word for word in words(text) if word not in _FILLER and len(word) > 1]


def with_compounds(terms: Sequence[str]) -> list[str]:
    """`terms` and each pair of them as one word, since "light curve" is also written "lightcurve"."""
    return [*terms, *(first + second for first, second in pairwise(terms))]


@dataclass(frozen=True)
class Entry:
    key: str
    title: str
    summary: str
    body: str


@dataclass(frozen=True)
class Query:
    """What is searched for. Either part is empty if its kind of search is off."""

    keywords: Sequence[str] = ()
    vector: Vectors | None = None
    weight: float = 1


class Index:
    """`vectors` has a row for each of the first entries; the others are found by keyword only."""

    def __init__(self, entries: Sequence[Entry], vectors: Vectors | None) -> None:
        self._keys = [entry.key for entry in entries]
        self._vectors = vectors
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5(title, summary, body, tokenize=porter, content='')")
        rows = (
            (row, " ".join(with_compounds(words(e.title))), " ".join(words(e.summary)), plain(e.body))
            for row, e in enumerate(entries)
        )
        self._db.executemany("INSERT INTO texts(rowid, title, summary, body) VALUES (?, ?, ?, ?)", rows)

    def bm25(self, terms: Sequence[str], depth: int = _DEPTH) -> Scores:
        # Quoted, because FTS5 reads punctuation and the words AND, OR, NOT and NEAR as syntax.
        quoted = ['"' + plain(term).replace('"', " ") + '"' for term in list(dict.fromkeys(terms))[:400]]
        if not quoted:
            return {}
        sql = "SELECT rowid, -bm25(texts, 6, 3, 1) AS score FROM texts WHERE texts MATCH ? ORDER BY score DESC LIMIT ?"
        with self._lock:
            rows = self._db.execute(sql, (" OR ".join(quoted), depth)).fetchall()
        return _first_of_each((self._keys[row], score) for row, score in rows)

    def dense(self, vector: Vectors | None, depth: int = _DEPTH) -> Scores:
        if vector is None or self._vectors is None:
            return {}
        cosines = self._vectors @ vector
        return _first_of_each((self._keys[row], float(cosines[row])) for row in (-cosines).argsort()[:depth])

    def search(self, query: Query) -> Scores:
        return fuse([self.bm25(query.keywords), self.dense(query.vector)])


def _first_of_each(pairs: Iterable[tuple[str, float]]) -> Scores:
    found: Scores = {}
    for key, score in pairs:
        found.setdefault(key, score)
    return found


def fuse(rankings: Sequence[Scores]) -> Scores:
    """Reciprocal rank fusion, scaled so that the first of every ranking gets 1."""
    rankings = [ranking for ranking in rankings if ranking]
    fused: Scores = defaultdict(float)
    for ranking in rankings:
        for rank, key in enumerate(best(ranking)):
            fused[key] += _FUSION_OFFSET / (_FUSION_OFFSET + rank) / len(rankings)
    return dict(fused)


def best(scores: Mapping[str, float], limit: int | None = None) -> list[str]:
    return sorted(scores, key=lambda key: (-scores[key], key))[:limit]
