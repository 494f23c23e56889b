"""The examples that the help, the man pages and the command reference show.

Each line is a command and a comment. It belongs to the hpcpkg command that it runs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, TextIO

from hpcpkg.cli.terminal import styled

_WIDTH = 80

FIRST_STEPS = """
hpcpkg search neural network  # find a package
hpcpkg install openmpi@5 +cuda  # build it, and what it needs
hpcpkg env create ml  # make an environment,
hpcpkg -e ml add py-torch  # give it a package
hpcpkg -e ml add --pip lightning  # and one from PyPI,
hpcpkg -e ml install  # install both,
hpcpkg -e ml run -- python train.py  # and work in it
"""

_EXAMPLES = """
hpcpkg -e ml add horovod py-torch@2.10  # `install` then builds them
hpcpkg -e ml add --pip 'lightning>=2.4'  # from PyPI; quote < and >
hpcpkg -e ml add --pip -r requirements.txt  # all that a file lists
hpcpkg arch  # such as linux-rhel9-zen3
hpcpkg arch --machine gpu -t  # the target of a profile's compute nodes
hpcpkg audit zlib  # one recipe
hpcpkg audit --repo mylab --no-solve  # a whole repository, quickly
hpcpkg build-env hdf5  # print the variables
hpcpkg build-env hdf5 -- bash  # a shell in which to try the build by hand
hpcpkg buildcache push /shared/cache hdf5  # with all that it needs to run
hpcpkg -e ml buildcache push site  # an environment, to a named mirror
hpcpkg buildcache list hdf5  # the builds that caches hold
hpcpkg buildcache prune site --dry-run  # orphans and partial pushes
hpcpkg buildcache prune site --keep-env ml  # all that ml does not need
hpcpkg checksum zlib  # add the releases that are new
hpcpkg checksum zlib 1.3.1 --dry-run  # only print one version's line
hpcpkg clean  # the trees of unfinished builds
hpcpkg clean --all  # downloads and indexes too
hpcpkg compiler find  # search the PATH
hpcpkg compiler find /opt/gcc/13  # search one prefix
hpcpkg compiler list  # those that solves can use
hpcpkg completion bash > hpcpkg.bash  # a file to source
hpcpkg completion fish | source  # for this shell
hpcpkg -e ml concretize  # lock what is new, and keep the rest
hpcpkg -e ml concretize --force --fresh  # solve everything again
hpcpkg config get packages  # one section, merged
hpcpkg config blame config  # where each value is set
hpcpkg config add packages:all:providers:mpi:[mpich]  # prefer MPICH
hpcpkg config edit packages  # your packages.yaml
hpcpkg -e ml config edit  # an environment's manifest
hpcpkg -e ml containerize -d image  # a Dockerfile, with all that it copies
hpcpkg -e ml containerize --format apptainer -d image  # the same for Apptainer
hpcpkg create https://example.org/tool-1.2.tar.gz  # from a release
hpcpkg create --repo ./recipes tool-1.2.tar.gz  # in your own repository
hpcpkg dependencies -t hdf5  # all that its recipe may need
hpcpkg dependencies -i --deptype link hdf5  # what the install links
hpcpkg dependents zlib  # the recipes that may need it
hpcpkg dependents -it /ab12cd  # every install above this one
hpcpkg -e ml develop hwloc@2.9  # from hwloc/ in the environment
hpcpkg -e ml develop --path ~/src/hwloc hwloc@2.9  # from another folder
hpcpkg diff openmpi@4 openmpi@5  # two requests
hpcpkg diff /ab12cd /ef34gh  # two installs
hpcpkg doctor  # this machine
hpcpkg doctor horovod +cuda  # what one install would need
hpcpkg edit hwloc  # in $VISUAL or $EDITOR
hpcpkg edit --print-file builtin.hwloc  # where another repository has it
hpcpkg env create ml  # a named environment
hpcpkg env create -d . hpcpkg.lock  # here, from a colleague's lockfile
hpcpkg env activate ml  # use it in this shell
hpcpkg -e ml env kernel  # offer it in Jupyter
hpcpkg export spack  # print every install
hpcpkg export spack hdf5 -o packages.yaml  # write one, with what it needs
hpcpkg external find  # compilers, tools, Python, MPI and CUDA
hpcpkg external find mpi --path /opt/ompi  # one kind, in one place
hpcpkg external list  # those that solves can use
hpcpkg fetch -m hdf5  # all that an install would download
hpcpkg -e ml fetch  # the sources of a whole environment
hpcpkg find  # all that is installed
hpcpkg find -lv openmpi  # with hashes and variants
hpcpkg find --format '{name} {compiler} {prefix}'  # for a script
hpcpkg -e ml find  # what an environment holds
hpcpkg gc --dry-run  # see what would go
hpcpkg gc -y  # remove it without a question
hpcpkg graph openmpi  # as a tree
hpcpkg graph --svg horovod > horovod.svg  # as an image
hpcpkg import spack --dry-run  # see what would change
hpcpkg import spack --root ~/spack  # from this checkout
hpcpkg info openmpi  # one screen
hpcpkg info --all openmpi  # with every source and condition
hpcpkg install hwloc@2.9  # with all that it needs
hpcpkg install horovod +cuda cuda_arch=80 ^mpich  # for A100s, with MPICH
hpcpkg -e ml install  # a whole environment
hpcpkg -e ml install --test root --log-file junit.xml  # in CI
hpcpkg key create  # make your own
hpcpkg key export > mine.pub  # to give to others
hpcpkg key trust site.pub  # accept what this key has signed
hpcpkg list  # every name
hpcpkg list 'py-*'  # the Python packages
hpcpkg load openmpi  # needs the function of `shell-init`
eval "$(hpcpkg load --sh openmpi)"  # works without it, as in a job script
hpcpkg location -i hdf5  # a package's prefix
hpcpkg location -e ml  # an environment's folder
hpcpkg log hdf5 | less  # read it
hpcpkg log --path hdf5  # where it is
hpcpkg machine detect gpu --save  # on a compute node: record it as "gpu"
hpcpkg machine list  # the names that --machine takes
hpcpkg mirror create -d sources horovod  # on a machine with a network
hpcpkg -e ml mirror create -d sources  # for a whole environment
hpcpkg mirror add usb /media/sources  # on the machine without one
hpcpkg mark --implicit hwloc@2.9  # let gc remove it once nothing needs it
hpcpkg mark --explicit --all zlib  # keep every zlib, and show its module
hpcpkg module lmod refresh  # write all Lua files again
hpcpkg -e stack module lmod -n gpu refresh  # one set, for one environment
hpcpkg module tcl find openmpi  # the name for `module load`
hpcpkg module lmod setdefault openmpi@4  # what `module load openmpi` gives
hpcpkg -e ml outdated  # what could be newer
hpcpkg -e ml outdated --json  # the same, for a script
hpcpkg providers  # every virtual
hpcpkg providers mpi@3  # the packages that give MPI 3
hpcpkg -e ml remove horovod  # `install` then takes it out of the view
hpcpkg -e ml remove --pip lightning  # from the pip list
hpcpkg replace zlib@1.3.1 zlib@1.3.2  # patch all that links zlib
hpcpkg -e ml replace mpich cray-mpich  # move to the site's MPI
hpcpkg replace --rebuild  # later, real builds for what was relinked
hpcpkg repo add ./recipes  # your own, ahead of the others
hpcpkg repo add ~/spack-packages  # Spack's, behind the others
hpcpkg repo add --tag v2 https://example.org/lab.git  # from git
hpcpkg repo list  # in order of precedence
hpcpkg -e ml rollback  # undo the last change
hpcpkg -e ml rollback --list  # the states that are kept
hpcpkg -e ml rollback --to 2  # go to one of them
hpcpkg run hwloc -- lstopo  # with one package loaded
hpcpkg -e ml run -- python train.py  # in a whole environment
hpcpkg sbom hdf5 -o hdf5.spdx.json  # one package, and what it needs
hpcpkg -e ml sbom --format cyclonedx  # an environment
hpcpkg search torch  # in names and descriptions
hpcpkg search linear algebra  # packages that have both words
hpcpkg search --json mpi  # every match, for a script
eval "$(hpcpkg shell-init bash)"  # in ~/.bashrc
hpcpkg shell-init fish | source  # in config.fish
hpcpkg slurm list  # the runs of `install --executor slurm`
hpcpkg slurm attach  # follow the one in the queue
hpcpkg spec horovod  # with the defaults
hpcpkg spec horovod +cuda cuda_arch=80 ^mpich  # for A100s, with MPICH
hpcpkg -e ml spec  # an environment
hpcpkg stage hwloc  # prints the folder
hpcpkg stage -p ~/src/hwloc hwloc@2.9  # in a folder of your own
hpcpkg test openmpi  # one package
hpcpkg test  # all that hpcpkg built
hpcpkg -e ml test --log-file junit.xml  # an environment, with a report
hpcpkg -e ml undevelop hwloc  # back to its release
hpcpkg -e ml undevelop hwloc && hpcpkg -e ml install  # and build that
hpcpkg uninstall hwloc@2.9  # one install
hpcpkg uninstall --dependents /ab12cd  # by its hash, with all that needs it
hpcpkg unload openmpi  # one package
hpcpkg unload --all  # everything
hpcpkg -e ml upgrade --dry-run  # see what would change, and be rebuilt
hpcpkg -e ml upgrade py-torch  # one package, and only what must move with it
hpcpkg -e ml upgrade  # everything; `rollback` undoes it
hpcpkg verify  # the whole store
hpcpkg verify --repair hdf5  # install it again if it is damaged
hpcpkg versions hwloc  # the recipe's, and upstream's others
hpcpkg versions --new hwloc  # only what is newer than the recipe
hpcpkg why horovod hwloc  # what pulls hwloc in
hpcpkg -e ml why py-numpy  # the same, in an environment
hpcpkg why --rebuild hdf5  # why what is installed is not reused
"""


class Example(NamedTuple):
    """A line for the shell, and what it is for."""

    line: str
    purpose: str


def read_examples(text: str) -> list[Example]:
    """The examples in ``text``, one to a line."""
    return [Example(*line.split("  # ")) for line in text.strip().splitlines()]


def examples_of(program: str) -> list[Example]:
    """The examples of a command or an action, such as ``hpcpkg env`` or ``hpcpkg env create``."""
    words = re.escape(program.partition(" ")[2])
    pattern = re.compile(rf'(eval "\$\()?hpcpkg (-e \S+ )?{words}( |$)')
    return [each for each in read_examples(_EXAMPLES) if pattern.match(each.line)]


def example_lines(examples: Sequence[Example], stream: TextIO | None = None) -> list[str]:
    """Indented lines, with the comments in one column if all fit, and otherwise above each.

    They are in colour if they are for a ``stream`` that shows it.
    """

    def comment(example: Example) -> str:
        text = f"# {example.purpose}"
        return styled(text, "dim", stream) if stream else text

    width = max(len(each.line) for each in examples)
    if all(len(f"  {'':{width}}  # {each.purpose}") <= _WIDTH for each in examples):
        return [f"  {each.line:{width}}  {comment(each)}" for each in examples]
    return [f"  {text}" for each in examples for text in (comment(each), each.line)]
