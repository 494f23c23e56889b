from hpcpkg.package import PythonPackage, license, wheels


class PyTensorboardDataServer(PythonPackage):
    """Tells TensorBoard that its native log reader is absent, so that it uses its own."""

    homepage = "https://github.com/tensorflow/tensorboard"

    license("Apache-2.0")

    wheels("""
        tensorboard_data_server-0.7.2-py3-none-any.whl
            7e0610d205889588983836ec05dc098e80f97b7e7bbff7e994ebb78f578d0ddb
    """)
