"""Configuration: layers of YAML, read into typed values."""

from hpcpkg.config.config import Config, load_config
from hpcpkg.config.entry import ConfigError

__all__ = ["Config", "ConfigError", "load_config"]
