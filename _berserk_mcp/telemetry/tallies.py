"""Count each field's values inside a group of records and outside it."""

from __future__ import annotations

from . import fields

# These tell how a request ended, or which one it was, and not whose it was or where it ran.
_NO_FACTOR = (
    r"(?i)status|error|exception|resp|duration|length|size|bytes|port$|time|^(?:rest|context|pid|level|code)$"
    r"|route|target|url|uri|path|method|^(?:req\.)?id$"
)
_RESOURCE_KEYS = ("service.version", "service.instance.id", "host.name", "k8s.pod.name", "cloud.availability_zone")
_LONGEST_VALUE = 200


def tally_queries(records: str, is_inside: str) -> list[str]:
    """Two pipelines that give `field`, `value`, `inside` and `outside`, the commonest inside first."""
    return [
        f"""{records}
        | extend is_inside = iff({is_inside}, 1, 0), field = bag_keys({bag})
        | mv-expand field
        | extend field = tostring(field)
        | where {wanted}
        | summarize inside = sum(is_inside), outside = sum(1 - is_inside)
          by field, value = substring(tostring({bag}[field]), 0, {_LONGEST_VALUE})
        | sort by inside desc, outside asc, field asc"""
        for bag, wanted in (
            ("attributes", f"not({fields.matches('field', _NO_FACTOR)})"),
            ("resource", f"field in ({', '.join(map(repr, _RESOURCE_KEYS))})"),
        )
    ]
