"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
psutil-7.2.2-cp36-abi3-manylinux2010_x86_64.manylinux_2_12_x86_64.manylinux_2_28_x86_64.whl
    076a2d2f923fd4821644f5ba89f059523da90dc9014e85f8e45a5774ca5bc6f9
psutil-7.2.2-cp36-abi3-manylinux2014_aarch64.manylinux_2_17_aarch64.manylinux_2_28_aarch64.whl
    b0726cecd84f9474419d67252add4ac0cd9811b04d61123054b9fb6f57df6e9e
"""
