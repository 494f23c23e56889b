"""Software bills of materials, as SPDX or CycloneDX JSON."""

from hpcpkg.sbom.document import FORMATS, bill_of_materials, graph_to_describe, is_replaceable

__all__ = ["FORMATS", "bill_of_materials", "graph_to_describe", "is_replaceable"]
