"""The limits on the size and depth of input. The manual states the same figures."""

MIB = 1 << 20

SPEC_LENGTH = 100_000
TOOLCHAIN_ITEMS = 100
SPEC_NESTING = 8

YAML_BYTES = 2 * MIB
YAML_DEPTH = 32
YAML_VALUES = 200_000  # with every alias counted in full

INCLUDE_DEPTH = 32
INCLUDED_FILES = 1_000  # a file counts each time that it is included
URL_LENGTH = 4_000  # of a repository or an include
GIT_REF_LENGTH = 255
LISTED_SPECS = 20_000
EXPANSION_STEPS = 500_000  # specs copied, cells of matrices joined and exclusions compared
CONDITION_LENGTH = 2_000

TEMPLATE_BYTES = MIB  # of a template for module files
HIERARCHY_LAYERS = 6  # each doubles the levels that a provider's module may unlock

PIP_ITEMS = 10_000
PIP_ITEM_LENGTH = 100_000  # with the hashes of every file of a release

JSON_BYTES = 64 * MIB
JSON_DEPTH = 64
LISTING_BYTES = 1024 * MIB  # of a record that hpcpkg wrote, which may list millions of files

FTP_REPLY_BYTES = MIB  # of all replies on one control connection

ARCHIVE_BYTES = 128 * 1024 * MIB
ARCHIVE_MEMBERS = 2_000_000
ARCHIVE_DEPTH = 200

RECIPE_FILES = 10_000  # in the folder of one recipe
