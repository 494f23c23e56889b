"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
pillow-12.3.0-cp310-cp310-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    f0606c8bf2cdefea14a43530f7657cbbb7ecf1c4222512492ef4a4434a9501ec
pillow-12.3.0-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    23d27a3e0307ec2244cc51e7287b919aa68d097504ebe19df4e76a98a3eea5bd
pillow-12.3.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    78cb2c6865a35ab8ff8b75fd122f6033b92a62c82801110e48ddd6c936a45d91
pillow-12.3.0-cp313-cp313-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    0847a763afefb695bc912d7c131e7e0632d4edc1d8698f58ddabec8e46b8b6d3
pillow-12.3.0-cp314-cp314-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    251bf95b67017e27b13d82f5b326234ca62d70f9cf4c2b9032de2358a3b12c7b
pillow-12.3.0-cp310-cp310-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    5594fc43d548a7ed94949d139aa1341b270f1863f11cfd37f5a6c8b778a6b67f
pillow-12.3.0-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    bcb46e2f9feff8d06323983bd83ed00c201fdcab3d74973e7072a889b3979fcd
pillow-12.3.0-cp312-cp312-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    d9c7f76c0673154f044e9d78c8655fb4213f6ca31a836df48b40fe5d187717b9
pillow-12.3.0-cp313-cp313-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    f7401aebd7f581d7f83a439d87d474999317ee099218e5ad25d125290990ba65
pillow-12.3.0-cp314-cp314-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    e9aeb04d6aef139de265b29683e119b638208f88cf73cdd1658aa07221165321
"""
