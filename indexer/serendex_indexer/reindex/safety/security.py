"""Elasticsearch's field- and document-level security. A job writes back only what its user may read."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any

from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.retries import is_transient
from serendex_models.errors import ClusterError

_Grant = dict[str, Any]
"""One entry of a role's `indices`."""


def require_full_access(cluster: Cluster, index: Index, *, to_every_document: bool) -> None:
    """Raise if the user cannot see every field, or every document where the job needs them all."""
    if cluster.engine.opensearch:
        return
    grants = [grant for grant in _grants(cluster) if _allows_reading(grant)]
    if _is_limited(grants, index, _hides_fields):
        hidden = "field-level security hides fields"
    elif to_every_document and _is_limited(grants, index, lambda grant: bool(grant.get("query"))):
        hidden = "document-level security hides documents"
    else:
        return
    raise ClusterError(
        f"{hidden} of {index.name} from this user, and the job would lose them; "
        "run it as a user who can read the whole index"
    )


def _grants(cluster: Cluster) -> list[_Grant]:
    if privileges := _get(cluster, "/_security/user/_privileges"):
        return list(privileges["indices"])
    # That request is refused where security is off, and for an API key with roles of its own.
    key = _get(cluster, "/_security/_authenticate").get("api_key")
    keys = _get(cluster, "/_security/api_key", id=key["id"]).get("api_keys", []) if key else []
    roles = [role for each in keys for role in each.get("role_descriptors", {}).values()]
    return [grant for role in roles for grant in role.get("indices", [])]


def _get(cluster: Cluster, target: str, **params: str) -> dict[str, Any]:
    try:
        return dict(cluster.request("GET", target, params=params))
    except ClusterError as error:
        if is_transient(error.status, error.kind):
            raise
        return {}


def _allows_reading(grant: _Grant) -> bool:
    return any(
        name in ("read", "all") or name.startswith("indices:data/read") for name in grant["privileges"]
    )


def _hides_fields(grant: _Grant) -> bool:
    rules = grant.get("field_security") or []
    rules = [rules] if isinstance(rules, dict) else rules  # A role has one, and a user's privileges a list.
    return bool(rules) and not any("*" in rule.get("grant", ()) and not rule.get("except") for rule in rules)


def _is_limited(grants: list[_Grant], index: Index, has_limit: Callable[[_Grant], bool]) -> bool:
    """Roles add up, so one grant with no limit lifts the limits of the others."""
    names = [index.name, index.data_stream or index.name]
    if any(not has_limit(grant) and _names_any(grant, names) for grant in grants):
        return False
    # A name in slashes is a Lucene regular expression. One that has a limit is assumed to match.
    return any(
        _names_any(grant, [*names, *index.aliases]) or any(name.startswith("/") for name in grant["names"])
        for grant in filter(has_limit, grants)
    )


def _names_any(grant: _Grant, names: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in grant["names"])
