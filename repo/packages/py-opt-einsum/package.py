from hpcpkg.package import PythonPackage, license, wheels


class PyOptEinsum(PythonPackage):
    """Finds a cheap order for the contractions of an einsum."""

    homepage = "https://github.com/dgasmith/opt_einsum"

    license("MIT")

    wheels("""
        opt_einsum-3.4.0-py3-none-any.whl
            69bb92469f86a1565195ece4ac0323943e83477171b91d24c35afe028a90d7cd
    """)
