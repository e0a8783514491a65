"""The DIG-TAG authors' JSON records: `dig-tag.v3`, and its halves `dig.v2` and `tag.v2`."""

from collections.abc import Iterator
from functools import partial

import msgspec

from dig_tag.errors import BadInput
from dig_tag.loaders.base import Loader, Trace
from dig_tag.loaders.source import Source
lazy from dig_tag.loaders.reference.document import ReferenceDocument
lazy from dig_tag.loaders.reference.reader import ReferenceDocumentReader

SCHEMAS = ("dig-tag.v3", "dig.v2", "tag.v2")


def detect_schema_family(schema: str, source: Source) -> bool:
    """Match any version of `schema`, so that an unknown version gets a specific error."""
    family = schema.rpartition(".v")[0]
    return isinstance(source.first, dict) and str(source.first.get("schema")).startswith(
        f"{family}.v"
    )


def load_reference_documents(source: Source) -> Iterator[Trace]:
    values = source.values
    for line, data in values:
        try:
            document = msgspec.convert(data, ReferenceDocument, strict=False)
            if document.schema not in SCHEMAS:
                raise ValueError(f"schema {document.schema!r} is not one of {', '.join(SCHEMAS)}")
            yield ReferenceDocumentReader(document).build_trace()
        except (msgspec.ValidationError, ValueError) as error:
            location = f", line {line}" if len(values) > 1 else ""
            raise BadInput(f"{source.name}{location}: {error}") from None


LOADERS = tuple(
    Loader(schema, partial(detect_schema_family, schema), load_reference_documents)
    for schema in SCHEMAS
)
