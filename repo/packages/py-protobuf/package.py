from hpcpkg.package import PythonPackage, license, wheels


class PyProtobuf(PythonPackage):
    """Protocol Buffers for Python."""

    homepage = "https://protobuf.dev"
    import_modules = ("google.protobuf.descriptor_pb2",)

    license("BSD-3-Clause")

    wheels("""
        protobuf-6.33.6-py3-none-any.whl
            77179e006c476e69bf8e8ce866640091ec42e1beb80b213c3900006ecfba6901
    """)
