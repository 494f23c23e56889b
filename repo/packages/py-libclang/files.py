"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
libclang-18.1.1-py2.py3-none-manylinux2010_x86_64.whl
    c533091d8a3bbf7460a00cb6c1a71da93bffe148f172c7d03b1c31fbf8aa2a0b
libclang-18.1.1-py2.py3-none-manylinux2014_aarch64.whl
    54dda940a4a0491a9d1532bf071ea3ef26e6dbaf03b5000ed94dd7174e8f9592
"""
