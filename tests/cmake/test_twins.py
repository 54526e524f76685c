"""CMake's CUDA language is the authority on what a setting does."""

import os

import pytest

from support.twins import assert_twins_agree

SEED = int(os.environ.get("FATBIN_TEST_SEED", 11))


@pytest.mark.parametrize("generator, first", [("Ninja", 0), ("Unix Makefiles", 6)])
def test_twins_have_the_same_cubin(scratch, generator, first):
    assert_twins_agree(scratch, range(SEED + first, SEED + first + 6), generator)
