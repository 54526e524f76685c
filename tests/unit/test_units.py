import re

from support.tools import BUILD, run


def test_units():
    assert re.search(r"PASSED +\] [1-9]", run(BUILD / "unit/fatbin_units").stdout)
