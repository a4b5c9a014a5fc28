"""A small index whose surprise fields are given, not learnt, so that ranking tests know the right answer."""

import json
import random
import uuid
from contextlib import contextmanager

from serendex_indexer.fields import META_KEY, PROPERTIES, Installation

FLAVOURS = [
    "salt",
    "onion",
    "pepper",
    "lime",
    "honey",
    "mango",
    "truffle",
    "coffee",
    "ginger",
    "basil",
    "cheddar",
    "maple",
]
FOODS = ["chips", "crackers", "popcorn", "cookies", "pretzels"]
MODEL = "given"
CHEAP = {"range": {"price": {"lt": 10}}}


def ids(results):
    return [hit.id for hit in results.hits]


def surprise(score, topics=None, model=MODEL):
    fields = {"score": score, "model": model}
    return {**fields, "rank": score, "topics": topics or {"0": 1.0}} if score else fields


def snacks(count=600, seed=0):
    """By id. Many titles tie on relevance, a tenth are unscored, and some score 0."""
    draw = random.Random(seed)
    documents = {}
    for number in range(count):
        words = [*draw.sample(FLAVOURS, draw.randint(1, 4)), draw.choice(FOODS[:2] if number % 3 else FOODS)]
        document = {
            "title": " ".join(words),
            "brand": f"brand{draw.randrange(40)}",
            "price": draw.randrange(1, 20),
            "number": number,
            "cost": "confidential",
        }
        if number % 10:
            share = round(draw.uniform(0.1, 0.9), 2)
            first, second = draw.sample(range(12), 2)
            topics = {str(first): share, str(second): round(1 - share, 2)}
            document["surprise"] = surprise(round(draw.uniform(0.001, 1), 3) if number % 17 else 0, topics)
        documents[str(number)] = document
    return documents


def fill(cluster, index, documents, *, shards=1, prefix="surprise", rank_features=True):
    """Create the index as `install --client-side` would leave it, or with no prefix as it was before."""
    properties = {"title": {"type": "text"}, "brand": {"type": "keyword"}, "number": {"type": "integer"}}
    mappings = {"properties": properties}
    if prefix:
        if rank_features:
            properties[prefix] = {"properties": PROPERTIES}
        installed = Installation(model=MODEL, fields=("title",), prefix=prefix, rank_features=rank_features)
        mappings["_meta"] = {META_KEY: installed.to_meta()}
    settings = {"number_of_shards": shards, "number_of_replicas": 0}
    cluster.request("PUT", f"/{index}", body={"settings": settings, "mappings": mappings})
    lines = [
        json.dumps(line) for id, source in documents.items() for line in ({"index": {"_id": id}}, source)
    ]
    reply = cluster.request(
        "POST", f"/{index}/_bulk", params={"refresh": True}, body="\n".join([*lines, ""]).encode()
    )
    assert not reply["errors"], reply


@contextmanager
def filled(cluster, documents, **options):
    index = f"test-{uuid.uuid4().hex[:10]}"
    try:
        fill(cluster, index, documents, **options)
        yield index
    finally:
        cluster.request("DELETE", f"/{index}", missing_ok=True)
