from hpcpkg.package import PythonPackage, depends_on, license, wheels

from .files import WHEELS


class PyMlDtypes(PythonPackage):
    """NumPy types for bfloat16 and other narrow floats."""

    homepage = "https://github.com/jax-ml/ml_dtypes"

    license("Apache-2.0")

    wheels(WHEELS)

    depends_on("py-numpy@2.1:", type=("build", "run"))
