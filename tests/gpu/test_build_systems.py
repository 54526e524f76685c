from support.build_systems import Make, meson_app_built_or_carried
from support.gpu import hopper
from support.tools import run


def test_make_example_passes_its_own_check(scratch):
    hopper()
    example = Make(scratch)
    assert "42 is right" in example.check()
    example.choose("nvrtc", "compute_80")
    assert "42 is right" in example.check()


def test_meson_example_runs(scratch):
    hopper()
    assert "42 is right" in run(meson_app_built_or_carried(scratch)).stdout
