from support.tools import BUILD, run


def test_properties_hold():
    assert "[  PASSED  ]" in run(BUILD / "parsers/fatbin_properties", "--gtest_brief=1").stdout
