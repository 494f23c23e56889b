"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
triton-3.6.0-cp310-cp310-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    a6550fae429e0667e397e5de64b332d1e5695b73650ee75a6146e2e902770bea
triton-3.6.0-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    e8e323d608e3a9bfcc2d9efcc90ceefb764a82b99dea12a86d643c72539ad5d3
triton-3.6.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    74caf5e34b66d9f3a429af689c1c7128daba1d8208df60e81106b115c00d6fca
triton-3.6.0-cp313-cp313-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    10c7f76c6e72d2ef08df639e3d0d30729112f47a56b0c81672edc05ee5116ac9
triton-3.6.0-cp314-cp314-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    a17a5d5985f0ac494ed8a8e54568f092f7057ef60e1b0fa09d3fd1512064e803
triton-3.6.0-cp310-cp310-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    6c723cfb12f6842a0ae94ac307dba7e7a44741d720a40cf0e270ed4a4e3be781
triton-3.6.0-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    49df5ef37379c0c2b5c0012286f80174fcf0e073e5ade1ca9a86c36814553651
triton-3.6.0-cp312-cp312-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    374f52c11a711fd062b4bfbb201fd9ac0a5febd28a96fb41b4a0f51dde3157f4
triton-3.6.0-cp313-cp313-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    448e02fe6dc898e9e5aa89cf0ee5c371e99df5aa5e8ad976a80b93334f3494fd
triton-3.6.0-cp314-cp314-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    ef5523241e7d1abca00f1d240949eebdd7c673b005edbbce0aca95b8191f1d43
"""
