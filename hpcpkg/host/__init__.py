"""The node that hpcpkg runs on: its CPU, GPUs, limits, module system and installed software."""

from hpcpkg.host.jobs import default_jobs
from hpcpkg.host.machine import detect_host
from hpcpkg.host.site_modules import module_environment

__all__ = ["default_jobs", "detect_host", "module_environment"]
