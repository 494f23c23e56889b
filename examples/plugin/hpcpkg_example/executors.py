"""An executor that runs one job at a time."""

from hpcpkg.api import Assignment, run_locally


def run_serially(assignment: Assignment) -> None:
    """Hand the plan to the local executor, with a single job."""
    run_locally(assignment._replace(jobs=1))
