from hpcpkg.package import CMakePackage, debian, depends_on, license, run_program, variant, version

# What CMake would otherwise download, or pick up from the host.
UNUSED = (
    "1394 ADE EIGEN FFMPEG GSTREAMER GTK IPP ITT JASPER LAPACK OPENCL OPENEXR OPENJPEG PROTOBUF "
    "QUIRC V4L VA VA_INTEL VTK WEBP"
)


class Opencv(CMakePackage):
    """Computer vision: the modules that read, transform and write images."""

    homepage = "https://opencv.org"
    git = "https://github.com/opencv/opencv.git"
    url = "https://github.com/opencv/opencv/archive/{version}.tar.gz"
    link_libraries = ("libopencv_imgcodecs", "libopencv_imgproc", "libopencv_core")

    license("Apache-2.0")

    version(
        "4.10.0",
        sha256="b2171af5be6b26f7a06b1229948bbb2bdaa74fcf5cd097e0af6378fce50a6eb9",
        sources=[
            debian(
                "opencv",
                "opencv_4.10.0+dfsg.orig.tar.xz",
                sha256="4ca619efbad524c550771ab110332fc81293fb720bd03980fe58bc15f9ca3be8",
                suite="trixie",
            )
        ],
    )
    version(
        "4.6.0",
        sha256="1ec1cba65f9f20fe5a41fda1586e01c70ea0c9a6d7b67c9e13edf0cfe2239277",
        sources=[
            debian(
                "opencv",
                "opencv_4.6.0+dfsg.orig.tar.xz",
                sha256="40a59ba7e5c18a43652de0a08733c9843a39bba619b1f3e26a5fac4a6f041423",
            )
        ],
    )

    variant("jpeg", default=True, description="Read and write JPEG")
    variant("png", default=True, description="Read and write PNG")
    variant("tiff", default=True, description="Read and write TIFF")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("zlib-api")
    depends_on("jpeg", when="+jpeg")
    depends_on("libpng", when="+png")
    depends_on("libtiff", when="+tiff")

    def cmake_args(self, ctx):
        formats = ("jpeg", "png", "tiff")
        # The first four are its own copies of libraries.
        unbuilt = ("ZLIB", "JPEG", "PNG", "TIFF", "JAVA", "TESTS", "PERF_TESTS", "opencv_apps")
        return [
            self.define("BUILD_LIST", "core,imgproc,imgcodecs,highgui"),
            self.define("CPU_BASELINE", "DETECT"),  # from the target's flags
            self.define("CPU_DISPATCH", ""),
            *(self.define_from_variant(ctx, f"WITH_{name.upper()}", name) for name in formats),
            *(self.define(f"BUILD_{name}", False) for name in unbuilt),
            *(self.define(f"WITH_{name}", False) for name in UNUSED.split()),
            # Only the dnn module uses it, and Debian's archive leaves it out.
            *([self.define("WITH_FLATBUFFERS", False)] if ctx.spec.satisfies("@4.8:") else []),
        ]

    def test(self, ctx):
        suffix = ".png" if ctx.spec.satisfies("+png") else ".bmp"
        flags = [f"-I{ctx.prefix}/include/opencv4", f'-DSUFFIX="{suffix}"']
        ctx.expect("8 by 8", run_program(self, ctx, "check.cpp", *flags))
