import re
from importlib.metadata import metadata, packages_distributions, requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from steadyhand.runtime.extras import require
from steadyhand.runtime.problems import InputError

FOR_DEVELOPERS = {"bench", "lint", "mutants", "test"}
EXTRAS = sorted(set(metadata("steadyhand").get_all("Provides-Extra")) - FOR_DEVELOPERS)


def test_a_missing_extra_is_named_in_one_line():
    with pytest.raises(InputError, match=re.escape("pip install '.[mqtt]'")) as raised:
        require("mqtt", "json", "not_installed")
    assert "(not_installed missing)" in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("extra", EXTRAS)
def test_every_extra_imports(extra, request):
    """This also holds the `test` extra to pulling in all the others."""
    if extra == "onnx":
        request.getfixturevalue("onnxruntime")
    wanted = {
        canonicalize_name(needed.name)
        for needed in map(Requirement, requires("steadyhand"))
        if needed.marker and needed.marker.evaluate({"extra": extra})
    }
    for package, owners in packages_distributions().items():
        if package.isidentifier() and (found := wanted & set(map(canonicalize_name, owners))):
            __import__(package)
            wanted -= found
    assert not wanted
