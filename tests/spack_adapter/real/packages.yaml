# Packages to build from Spack's recipes, and a use of each result.
#
# spec      is required of the package wherever it occurs
# debian    the archive, as SUITE/FILE; without it, the recipe's own file comes from PyPI's index
# repacked  the archive's sha256, if it is not upstream's file; otherwise the recipe's decides
# patches   files of this folder that stand in for patches that the recipe downloads
# mixed     hpcpkg's own recipes come first, and this is one of them that must be in the graph
# flags     CFLAGS for the build, to keep a large one short
# program   is written to check.c
# run       runs after `load`. `link NAME [WORD...]` builds check.c with the prefix's libNAME, and runs it
# expect    is part of what that prints

zlib:
  spec: "@1.3.1"
  debian: trixie/zlib_1.3.dfsg+really1.3.1.orig.tar.gz
  repacked: 60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb
  program: |
    #include <zlib.h>
    int main() { printf("%s %lx", zlibVersion(), crc32(0, "123456789", 9)); }
  run: link z
  expect: 1.3.1 cbf43926

libtool:
  spec: "@2.4.7"
  request: libtool cflags=-O1  # which the host's own libtool cannot meet
  debian: bookworm/libtool_2.4.7.orig.tar.xz
  repacked: dd637e270439b208907ceead3f163470ed2ce5723ef97ffbda6463c64b57128a
  program: int one() { return 1; }
  run: $PREFIX/bin/glibtool --tag=CC --mode=compile gcc -c check.c && cat check.lo
  expect: pic_object='.libs/check.o'

numactl:
  spec: "@2.0.16"
  debian: bookworm/numactl_2.0.16.orig.tar.gz
  program: |
    #include <numa.h>
    int main() { printf("%d bits", numa_bitmask_weight(numa_bitmask_setall(numa_bitmask_alloc(9)))); }
  run: link numa
  expect: 9 bits

libevent:
  spec: "@2.1.12 ~openssl"
  debian: bookworm/libevent_2.1.12-stable.orig.tar.gz
  flags: -O0
  program: |
    #include <event2/event.h>
    void fire(int fd, short what, void *text) { puts(text); }
    int main() {
      struct event_base *base = event_base_new();
      event_base_once(base, -1, EV_TIMEOUT, fire, "the timer fired", &(struct timeval){0, 1});
      event_base_dispatch(base);
    }
  run: link event
  expect: the timer fired

hwloc:
  spec: "@2.9.0 ~pci ~libxml2 libs=shared"
  debian: bookworm/hwloc_2.9.0.orig.tar.bz2
  repacked: b3fb1a43a14d8fbcd8e976de5ede2ea7ce1d768ed173adb33c7ceaaf098dc970
  flags: -O0
  run: echo $($PREFIX/bin/hwloc-calc --input "package:2 core:3 pu:2" --number-of pu all) threads
  expect: 12 threads

openmpi:
  spec: "@4.1.4 +internal-pmix ~fortran ~romio ~rsh fabrics=none schedulers=none"
  debian: bookworm/openmpi_4.1.4.orig.tar.xz
  repacked: ddaee7dbdb01eb4fab1fda5b5e03e8bbff026711806c095c1f39bb410f99f263
  patches: {8e6d9ba8058a0c128438dbc0cd6476f1abb1d4f1.patch: unsigned-long.patch}
  flags: -O0
  program: |
    #include <mpi.h>
    int main() {
      int rank;
      MPI_Init(0, 0);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      unsigned long most = rank ? -1 : 1;
      MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD);
      if (rank == 0) printf("the most is %lx\n", most);
      MPI_Finalize();
    }
  run: $MPICC check.c && $PREFIX/bin/mpirun -n 2 ./a.out
  expect: the most is ffffffffffffffff

hdf5:
  spec: "@1.10.8 +mpi ~shared ~tools"
  debian: bookworm/hdf5_1.10.8+repack1.orig.tar.gz
  repacked: 7b38e58ff83b13fd8959a90b13bf896bc318ba096c940ab0847abf3ad41a0b31
  program: |
    #include <hdf5.h>
    int main() {
      int rank, all[2];
      MPI_Init(0, 0);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      hid_t access = H5Pcreate(H5P_FILE_ACCESS), type = H5T_NATIVE_INT;
      H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
      hid_t file = H5Fcreate("both.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
      hsize_t one = 1, two = 2, mine = rank;
      hid_t space = H5Screate_simple(1, &two, 0);
      hid_t set = H5Dcreate2(file, "ranks", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
      H5Sselect_hyperslab(space, H5S_SELECT_SET, &mine, 0, &one, 0);
      H5Dwrite(set, type, H5Screate_simple(1, &one, 0), space, H5P_DEFAULT, &(int){10 + rank});
      H5Fflush(file, H5F_SCOPE_GLOBAL);
      H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, all);
      if (rank == 0) printf("read %d %d\n", all[0], all[1]);
      H5Dclose(set), H5Fclose(file), MPI_Finalize();
    }
  run: | # not by pkg-config, since this release writes whole paths after -l
    $MPICC -I$PREFIX/include check.c $PREFIX/lib/libhdf5.a -lz -lm -ldl
    mpirun -n 2 ./a.out
  expect: read 10 11

sundials:
  spec: >-
    @7.1.1 +cuda cuda_arch=90 ~mpi ~static ~examples ~examples-install
    ~ARKODE ~CVODE ~CVODES ~IDA ~IDAS ~KINSOL
  debian: trixie/sundials_7.1.1+dfsg1.orig.tar.xz
  repacked: 8ed409272af77e958d0ac02fd72199d8643063faf2aa61811e5c615d7db5cf8e
  mixed: cuda
  program: |
    #include <unistd.h>
    #include <nvector/nvector_cuda.h>
    #include <nvector/nvector_serial.h>
    int main() {
      SUNContext ctx;
      SUNContext_Create(SUN_COMM_NULL, &ctx);
      bool gpu = access("/dev/nvidiactl", F_OK) == 0;
      N_Vector x = gpu ? N_VNew_Cuda(1000000, ctx) : N_VNew_Serial(1000000, ctx);
      N_VConst(1, x);
      N_VLinearSum(2, x, 1, x, x);
      printf("x.x = %.0f on the %s\n", N_VDotProd(x, x), gpu ? "GPU" : "CPU");
    }
  run: |
    readelf -S $PREFIX/lib*/libsundials_nveccuda.so | grep -q nv_fatbin
    compiler="g++ -xc++ -I$CUDA_HOME/include" link sundials_nveccuda $PREFIX/lib*/*_core.so $PREFIX/lib*/*_nvecserial.so
  expect: x.x = 9000000

jsoncpp:
  spec: "@1.9.6 build_system=meson buildtype=plain"
  debian: trixie/libjsoncpp_1.9.6.orig.tar.gz
  program: |
    #include <json/json.h>
    int main() { Json::Value v; Json::Reader().parse("[1, 41]", v); printf("item %d", v[1].asInt()); }
  run: compiler="g++ -xc++" link jsoncpp
  expect: item 41

py-pip:
  spec: "@26.1.2"
  run: python3 -m pip --version
  expect: pip 26.1.2

py-markupsafe:
  spec: "@3.0.2"
  run: python3 -c 'from markupsafe._speedups import _escape_inner as escape; print(escape("<b>"))'
  expect: "&lt;b&gt;"

py-bitarray:
  spec: "@2.7.6"
  run: python3 -c 'from bitarray import bitarray; print(~bitarray("0110"))'
  expect: bitarray('1001')

py-simplejson:
  spec: "@3.20.1"
  run: python3 -c 'from simplejson._speedups import scanstring; print(scanstring("a\x22", 0, None, 1))'
  expect: ('a', 2)

py-tomli:
  spec: "@2.4.1"
  run: python3 -c 'import tomli; print(tomli.loads("a.b = 1"))'
  expect: "{'a': {'b': 1}}"

perl-try-tiny:
  spec: "@0.31"
  debian: bookworm/libtry-tiny-perl_0.31.orig.tar.gz
  run: perl -MTry::Tiny -e 'try { die "this\n" } catch { print "$INC{q(Try/Tiny.pm)} caught $_" }' | grep $PREFIX
  expect: caught this

perl-sub-name:
  spec: "@0.26"
  debian: bookworm/libsub-name-perl_0.26.orig.tar.gz
  run: perl -MSub::Name -e 'subname("renamed", sub { print "$INC{q(Sub/Name.pm)} ", (caller 0)[3] })->()' | grep $PREFIX
  expect: main::renamed

libmd:
  spec: "@1.1.0"
  debian: trixie/libmd_1.1.0.orig.tar.xz
  flags: -O0
  program: |
    #include <md5.h>
    int main() { puts(MD5Data("abc", 3, (char[33]){})); }
  run: link md
  expect: 900150983cd24fb0d6963f7d28e17f72

liblzf:
  spec: "@3.6"
  debian: bookworm/liblzf_3.6.orig.tar.gz
  run: echo there and back | $PREFIX/bin/lzf | $PREFIX/bin/lzf -d
  expect: there and back

utf8proc:
  spec: "@2.9.0"
  debian: trixie/utf8proc_2.9.0.orig.tar.gz
  program: |
    #include <utf8proc.h>
    int main() { printf("U+%04X", utf8proc_toupper(0x3b1)); }
  run: link utf8proc
  expect: U+0391

cmocka:
  spec: "@1.1.7"
  debian: trixie/cmocka_1.1.7.orig.tar.xz
  program: |
    #include <setjmp.h>
    #include <stdint.h>
    #include <cmocka.h>
    void adds(void **state) { assert_int_equal(2 + 2, 4); }
    int main() { struct CMUnitTest all[] = {cmocka_unit_test(adds)}; cmocka_run_group_tests(all, 0, 0); }
  run: link cmocka
  expect: OK ] adds

tini:
  spec: "@0.19.0"
  debian: bookworm/tini_0.19.0.orig.tar.gz
  run: $PREFIX/bin/tini -s -- sh -c 'echo under $(cat /proc/$PPID/comm)'
  expect: under tini

tinyxml:
  spec: "@2.6.2"
  debian: bookworm/tinyxml_2.6.2.orig.tar.gz
  program: |
    #define TIXML_USE_STL
    #include <tinyxml.h>
    int main() { TiXmlDocument d; d.Parse("<a b='its value'/>"); puts(d.RootElement()->Attribute("b")); }
  run: compiler="g++ -xc++" link tinyxml
  expect: its value

libspng:
  spec: "@0.7.4"
  debian: trixie/libspng_0.7.4.orig.tar.gz
  program: |
    #include <spng.h>
    int main() {
      size_t size; int error;
      spng_ctx *ctx = spng_ctx_new(SPNG_CTX_ENCODER);
      spng_set_option(ctx, SPNG_ENCODE_TO_BUFFER, 1);
      spng_set_ihdr(ctx, &(struct spng_ihdr){.width = 2, .height = 2, .bit_depth = 8});
      spng_encode_image(ctx, "grey", 4, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
      printf("a %.3s file", (char *)spng_get_png_buffer(ctx, &size, &error) + 1);
    }
  run: link spng
  expect: a PNG file

xtl:
  spec: "@0.7.7"
  debian: trixie/xtl_0.7.7.orig.tar.gz
  program: |
    #include <cstdint>
    #include <xtl/xbase64.hpp>
    int main() { puts(xtl::base64encode("hpc").c_str()); }
  run: g++ -I$PREFIX/include check.c && ./a.out
  expect: aHBj

libaio:
  spec: "@0.3.113"
  debian: bookworm/libaio_0.3.113.orig.tar.gz
  program: |
    #include <libaio.h>
    int main() { io_context_t ctx = 0; printf("refused %d", io_setup(0, &ctx) < 0); }
  run: link aio
  expect: refused 1

http-parser:
  spec: "@2.9.4"
  debian: bookworm/http-parser_2.9.4.orig.tar.gz
  program: |
    #include <http_parser.h>
    int main() { struct http_parser_url url = {}; http_parser_parse_url("x://y:81/", 9, 0, &url); printf("port %d", url.port); }
  run: link http_parser
  expect: port 81

samblaster:
  spec: "@0.1.26"
  debian: bookworm/samblaster_0.1.26.orig.tar.gz
  run: |
    printf '@SQ\tSN:x\tLN:99\n' > twice.sam
    printf '%s\t0\tx\t9\t60\t4M\t*\t0\t0\tACGT\tIIII\n' first second >> twice.sam
    $PREFIX/bin/samblaster --ignoreUnmated -i twice.sam | cut -f1,2 | tr '\t' ' '
  expect: second 1024

ncompress:
  spec: "@5.0"
  debian: trixie/ncompress_5.0.orig.tar.gz
  run: echo there and back | $PREFIX/bin/compress -f | gzip -d
  expect: there and back

libtree:
  spec: "@3.1.1"
  debian: bookworm/libtree_3.1.1.orig.tar.gz
  run: $PREFIX/bin/libtree -v /bin/sh
  expect: libc.so.6

symlinks:
  spec: "@1.4"
  debian: bookworm/symlinks_1.4.orig.tar.gz
  run: ln -s nowhere lost && $PREFIX/bin/symlinks .
  expect: "dangling:"

tree:
  spec: "@2.1.0"
  debian: bookworm/tree_2.1.0.orig.tar.gz
  run: mkdir -p a/b && $PREFIX/bin/tree
  expect: 3 directories, 1 file

seqtk:
  spec: "@1.4"
  debian: trixie/seqtk_1.4.orig.tar.gz
  mixed: zlib
  run: printf '>read\nAACG\n' | gzip | $PREFIX/bin/seqtk seq -r -
  expect: CGTT

uthash:
  spec: "@2.3.0"
  debian: bookworm/uthash_2.3.0.orig.tar.gz
  program: |
    #include <uthash.h>
    struct { int id; UT_hash_handle hh; } *table, a = {1}, b = {2};
    int main() { HASH_ADD_INT(table, id, &a); HASH_ADD_INT(table, id, &b); printf("%d held", HASH_COUNT(table)); }
  run: gcc -I$PREFIX/include check.c && ./a.out
  expect: 2 held

bzip2:
  spec: "@1.0.8"
  debian: bookworm/bzip2_1.0.8.orig.tar.gz
  run: echo there and back | $PREFIX/bin/bzip2 | $PREFIX/bin/bzcat
  expect: there and back

colordiff:
  spec: "@1.0.21"
  debian: trixie/colordiff_1.0.21.orig.tar.gz
  run: echo '+new' | $PREFIX/bin/colordiff --color=yes --difftype=diffu | cat -v
  expect: m+new^[[

time:
  spec: "@1.9"
  debian: bookworm/time_1.9.orig.tar.gz
  run: $PREFIX/bin/time -f 'ran %C' true 2>&1
  expect: ran true

libsigsegv:
  spec: "@2.14"
  debian: bookworm/libsigsegv_2.14.orig.tar.gz
  program: |
    #include <stdlib.h>
    #include <sigsegv.h>
    int caught(void *address, int serious) { printf("fault at %p", address); exit(0); }
    int main() { sigsegv_install_handler(caught); *(volatile int *)16 = 0; }
  run: link sigsegv
  expect: fault at 0x10

zopfli:
  spec: "@1.0.3 build_type=Debug"
  debian: bookworm/zopfli_1.0.3.orig.tar.gz
  run: echo there and back > text && $PREFIX/bin/zopfli -c text | gzip -d
  expect: there and back

py-wheel:
  spec: "@0.45.1"
  run: python3 -c 'from wheel.wheelfile import WheelFile; print(WheelFile("a-1-py3-none-any.whl", "w").record_path)'
  expect: a-1.dist-info/RECORD

py-setuptools:
  spec: "@82.0.1"
  run: python3 -c 'import setuptools; print(setuptools.__file__); setuptools.setup(name="a", version="1.0.0-RC1")' --fullname | xargs | grep $PREFIX
  expect: a-1.0.0rc1
