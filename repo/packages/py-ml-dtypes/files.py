"""Upstream's wheels: each file's name, then its sha256."""

WHEELS = """
ml_dtypes-0.7.0-cp310-cp310-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    ef2c347e71f11625603983b426b42f5cf59c0e482d5fcb6e16a78d61e3ec9bd3
ml_dtypes-0.7.0-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    d214c910cabaf80aa1ee37b0f25131e20d7a6474182e5293a68985b0421299da
ml_dtypes-0.7.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    3c4e47f553a04d33886160a9600e2313e5bee8c1c3da997baa23c8fecbfab189
ml_dtypes-0.7.0-cp313-cp313-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    5fb56999e1a03f47af5583af4089e00d04b68f87d4fadd659a5927ecd7687c3d
ml_dtypes-0.7.0-cp314-cp314-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl
    d0e87fdd2d380fa32f45e117687070b0e312b9f9a431bb0555edcd3a7821cb1d
ml_dtypes-0.7.0-cp310-cp310-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    14f81bdbbde76bc3d44f2b030f23cede43bf7706948fcec270dc663354cba2da
ml_dtypes-0.7.0-cp311-cp311-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    7c094b42cb01f21e37e602a5cfe502ddaf6b5c60f66a162fd1e61f9a586558cb
ml_dtypes-0.7.0-cp312-cp312-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    7366e3ac8630e2bb35e67945391889225e2221c581c0831ec01a8cf50de3461a
ml_dtypes-0.7.0-cp313-cp313-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    9e0f30247d011782286f9f5b8b0a3fad3f4f945d2a92cb9964c68d566ed17878
ml_dtypes-0.7.0-cp314-cp314-manylinux_2_27_aarch64.manylinux_2_28_aarch64.whl
    8be8a421dca82572fd554a026d42f8e7aec6c5c9ddae4bbc118cf04051d13445
"""
