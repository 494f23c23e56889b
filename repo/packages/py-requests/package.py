from hpcpkg.package import PythonPackage, default_args, depends_on, license, wheels


class PyRequests(PythonPackage):
    """An HTTP client."""

    homepage = "https://github.com/psf/requests"

    license("Apache-2.0")

    wheels("""
        requests-2.34.2-py3-none-any.whl
            2a0d60c172f83ac6ab31e4554906c0f3b3588d37b5cb939b1c061f4907e278e0
    """)

    with default_args(type=("build", "run")):
        depends_on("python@3.10:")
        depends_on("py-certifi@2023.5.7:")
        depends_on("py-charset-normalizer@2:3")
        depends_on("py-idna@2.5:3")
        depends_on("py-urllib3@1.26:2")
