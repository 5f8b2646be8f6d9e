"""Types for JSON that no schema describes. Documents with a schema use the types of `wmtpub.model`."""

from collections.abc import Mapping, Sequence

type JsonScalar = str | float | bool
type JsonValue = JsonScalar | Sequence[JsonValue] | Mapping[str, JsonValue] | None
