from hpcpkg.package import PythonPackage, license, wheels


class PyCharsetNormalizer(PythonPackage):
    """Guesses the encoding of a text."""

    homepage = "https://github.com/jawah/charset_normalizer"

    license("MIT")

    wheels("""
        charset_normalizer-3.5.3-py3-none-any.whl
            96e268b0cbda016ac519513294fcd17032264085b600abaac58b93049477e132
    """)
