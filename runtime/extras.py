"""Optional dependencies, and the one line that a user gets when one is missing."""

from importlib.util import find_spec

from steadyhand.runtime.problems import InputError, Problem


def require(extra: str, *packages: str) -> None:
    """Raise an `InputError` that names `extra`, unless its top-level `packages` are installed."""
    if missing := [name for name in packages if find_spec(name) is None]:
        message = (
            f"this needs the extra `{extra}` ({', '.join(missing)} missing). "
            f"In Steadyhand's folder, run: pip install '.[{extra}]'"
        )
        raise InputError(Problem("", message))
