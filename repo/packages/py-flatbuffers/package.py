from hpcpkg.package import PythonPackage, license, wheels


class PyFlatbuffers(PythonPackage):
    """Reads and writes FlatBuffers."""

    homepage = "https://google.github.io/flatbuffers/"

    license("Apache-2.0")

    wheels("""
        flatbuffers-26.12.11-py3-none-any.whl
            d66fbef33012bcb895eed8254f91ced8c3d5ef4ed6019ae3fe96195edd53e6b3
    """)
