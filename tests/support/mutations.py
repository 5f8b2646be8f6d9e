"""Random mutations of a study. Hashes are recomputed, so a mutation reaches the audit and the analysis."""

import copy

from wmtpub.bundle.derivation import derive_results
from wmtpub.bundle.ledger import Ledger, LedgerReader
from wmtpub.bundle.seal import encode_results
from wmtpub.presentation.sentences import build_readable_results
from wmtpub.presentation.summary import build_summary_sections
from wmtpub.util import schema_validation

_BOUNDARY_VALUES = [
    *(None, True, False, 0, 1, 2, 1.0, 0.5, 5e-324, 100, 10**15),
    *("", "a", "b", "x", [], {}, ["a"], {"a": 1}),
]
_MAX_LIST_ITEMS = 6
_REMOVE_ALL_PROBABILITY = 0.3  # that a removal applies to every record of the chosen type


def _iter_containers_and_keys(container):
    keys = list(container) if isinstance(container, dict) else range(min(len(container), _MAX_LIST_ITEMS))
    for key in keys:
        yield container, key
        if isinstance(container[key], dict | list):
            yield from _iter_containers_and_keys(container[key])


def _iter_enum_values(schema):
    if isinstance(schema, dict):
        yield from schema.get("enum", ())
        for subschema in schema.values():
            yield from _iter_enum_values(subschema)


_ENUM_VALUES = sorted(set(_iter_enum_values(schema_validation.load_schemas())), key=str)


def _mutate_document(document, donor_document, rng):
    """Delete or replace one value in `document`, or copy a field into it from `donor_document`."""
    targets = list(_iter_containers_and_keys(document))
    if not targets:
        return
    container, key = rng.choice(targets)
    operation = rng.choice(["delete", "copy-field", "boundary-value", "enum-value", "enum-value"])
    if operation == "delete":
        del container[key]
    elif operation == "copy-field" and donor_document:
        donor_key, donor_value = rng.choice(list(donor_document.items()))
        document[donor_key] = copy.deepcopy(donor_value)
    elif operation == "enum-value" and isinstance(container[key], str):
        container[key] = rng.choice(_ENUM_VALUES)
    else:
        container[key] = copy.deepcopy(rng.choice(_BOUNDARY_VALUES))


def mutate_study(study, rng):
    """Apply one mutation, chosen with `rng`, to the plan or the records of the `MutableStudy` `study`."""
    record_type = rng.choice(sorted({record.type for record in study.records}))
    records_of_type = study.find_records(record_type)
    record = rng.choice(records_of_type)
    donor_record = rng.choice(records_of_type)
    record_index = study.records.index(record)
    operation = rng.choice(["remove", "duplicate", "reparent", "edit-plan", *["edit-fields"] * 3])
    if operation == "remove" and record_type != "tournament":
        study.remove_records(*(records_of_type if rng.random() < _REMOVE_ALL_PROBABILITY else [record]))
    elif operation == "duplicate":
        study.insert_record_copy(rng.choice(study.records[record_index:]), record)
    elif operation == "reparent" and record.parents:
        old_parent = rng.choice(record.parents)
        new_parent = rng.choice(
            [
                earlier_record
                for earlier_record in study.records[:record_index]
                if earlier_record.type == old_parent.type
            ]
        )
        record.parents = tuple(new_parent if parent is old_parent else parent for parent in record.parents)
    elif operation == "edit-plan":
        _mutate_document(rng.choice([study.document, *study.document["banks"]]), donor_document=None, rng=rng)
    else:
        _mutate_document(record.fields, donor_record.fields, rng)


def classify_study(study):
    """Return "schema-violation", "rule-violation" or "valid" for the `MutableStudy` `study`.

    Any exception is a bug in wmtpub.
    """
    reader = LedgerReader().read_lines(Ledger.from_rechained_records(study.records).lines)
    if reader.problems or not schema_validation.get_validator("plan").is_valid(study.document):
        return "schema-violation"
    _, results, problems = derive_results(study.document, reader.records)
    assert problems or results
    if results:
        encode_results(results)
    if not problems:
        build_summary_sections(build_readable_results(results))
    return "rule-violation" if problems else "valid"
