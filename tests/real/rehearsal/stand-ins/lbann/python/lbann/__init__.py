"""A stand-in for LBANN's Python front end, which needs what that does: NumPy and protobuf."""

import lbann_pb2
import numpy

# LBANN makes its classes from the labels of the fields, as it is imported.
LABELS = {field.name: field.label for field in lbann_pb2.Model.DESCRIPTOR.fields}


def describe(count):
    """The text of a model whose weights are 1 to ``count``."""
    model = lbann_pb2.Model(weights=numpy.arange(1, count + 1).tolist())
    model.name.value = "stand-in"
    return str(model)
