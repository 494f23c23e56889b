"""The validators that SPDX and CycloneDX publish."""

import json


def validate_sbom(text):
    """The document in ``text``, once its format's validator has found no fault."""
    document = json.loads(text)
    if "spdxVersion" in document:
        from spdx_tools.spdx.parser.jsonlikedict.json_like_dict_parser import JsonLikeDictParser
        from spdx_tools.spdx.validation.document_validator import validate_full_spdx_document

        faults = validate_full_spdx_document(JsonLikeDictParser().parse(json.loads(text)))
        assert [fault.validation_message for fault in faults] == []
    else:
        from cyclonedx.schema import SchemaVersion
        from cyclonedx.validation.json import JsonStrictValidator

        assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    return document


def by_name(entries):
    return {entry["name"]: entry for entry in entries}
