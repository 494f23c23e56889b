"""``spack.package``: the names that recipes import."""

# ruff: noqa: F401, UP035
from __future__ import annotations

from os import (
    chdir,
    environ,
    getcwd,
    makedirs,
    mkdir,
    readlink,
    remove,
    removedirs,
    rename,
    symlink,
)
from shutil import move, rmtree
from types import ModuleType
from typing import Any, Dict, List, Optional

from hpcpkg.base.locations import is_system_path
from hpcpkg.recipe.directives import (
    conflicts,
    default_args,
    depends_on,
    extends,
    license,
    patch,
    provides,
    redistribute,
    requires,
)
from hpcpkg_spack.api.binaries import (
    compile_c_and_execute,
    delete_rpath,
    make_package_test_rpath,
    static_to_shared_library,
)
from hpcpkg_spack.api.builder import (
    BaseBuilder,
    Builder,
    BuilderWithDefaults,
    GenericBuilder,
    apply_macos_rpath_fixups,
    create_builder,
    execute_install_time_tests,
    register_builder,
)
from hpcpkg_spack.api.compiler import (
    compiler_spec,
    find_compilers,
    microarchitecture_flags,
    microarchitecture_flags_from_target,
)
from hpcpkg_spack.api.directives import (
    any_combination_of,
    auto_or_any_combination_of,
    build_system,
    can_splice,
    conditional,
    disjoint_sets,
    maintainers,
    resource,
    variant,
    version,
)
from hpcpkg_spack.api.editing import (
    FileFilter,
    change_sed_delimiter,
    filter_compiler_wrappers,
    filter_file,
    filter_shebang,
)
from hpcpkg_spack.api.environment import EnvironmentModifications, set_env
from hpcpkg_spack.api.errors import (
    CompilerError,
    InstallError,
    InvalidSpecDetected,
    NoHeadersError,
    NoLibrariesError,
    ProcessError,
    SkipTest,
    SpackError,
    unsupported,
)
from hpcpkg_spack.api.executable import (
    Executable,
    MakeExecutable,
    determine_number_of_jobs,
    get_effective_jobs,
    is_exe,
    which,
    which_string,
)
from hpcpkg_spack.api.files import (
    LinkTree,
    ancestor,
    can_access,
    copy,
    copy_tree,
    force_remove,
    force_symlink,
    has_shebang,
    install,
    install_tree,
    join_path,
    keep_modification_time,
    mkdirp,
    path_contains_subdirectory,
    remove_directory_contents,
    remove_linked_tree,
    safe_remove,
    set_executable,
    set_install_permissions,
    touch,
    touchp,
    working_dir,
)
from hpcpkg_spack.api.finding import (
    FileList,
    HeaderList,
    LibraryList,
    find,
    find_all_headers,
    find_all_libraries,
    find_first,
    find_headers,
    find_libraries,
    find_system_libraries,
    library_extensions,
)
from hpcpkg_spack.api.host import (
    HostPlatform,
    Messages,
    ModuleChangePropagator,
    dedupe,
    filter_system_paths,
    get_cmake_prefix_path,
    get_user,
    kernel_version,
    shared_library_suffix,
    static_library_suffix,
    windows_sfn,
)
from hpcpkg_spack.api.methods import (
    ClassProperty,
    classproperty,
    memoized,
    on_package_attributes,
    run_after,
    run_before,
    when,
)
from hpcpkg_spack.api.packages import (
    Package,
    PackageBase,
    build_system_flags,
    env_flags,
    inject_flags,
)
from hpcpkg_spack.api.prefix import (
    Prefix,
    bash_completion_path,
    fish_completion_path,
    zsh_completion_path,
)
from hpcpkg_spack.api.sbang import sbang_install_path, sbang_shebang_line
from hpcpkg_spack.api.spec import Spec
from hpcpkg_spack.api.testing import (
    cache_extra_test_sources,
    check_outputs,
    compare_output,
    compare_output_file,
    find_required_file,
    get_escaped_text_output,
    install_test_root,
    test_part,
)
from hpcpkg_spack.api.version import Version, ver
from hpcpkg_spack.urls import join_url, substitute_version_in_url

cd, pwd, env = chdir, getcwd, environ
host_platform, tty = HostPlatform, Messages()

# These can be imported, and fail by their names when they are called.
UNSUPPORTED = frozenset(
    {"CompilerPropertyDetector", "libc_from_dynamic_linker", "parse_dynamic_linker"}
    | {"delete_needed_from_elf", "get_elf_compat", "parse_elf"}
    | {"environment_modifications_for_specs", "get_path_args_from_module_line", "module_command"}
    | {"HKEY", "WindowsRegistryView", "fix_darwin_install_name", "macos_version"}
)


def public_names() -> dict[str, Any]:
    """All that ``from spack.package import *`` gives."""
    ours = (
        "annotations",
        "Any",
        "ModuleType",
        "HostPlatform",
        "Messages",
        "UNSUPPORTED",
        "unsupported",
    )
    names = {
        name: value
        for name, value in globals().items()
        if not (
            name.startswith("_") or name in (*ours, "public_names") or isinstance(value, ModuleType)
        )
    }
    return {**names, **{name: unsupported(name) for name in UNSUPPORTED}}
