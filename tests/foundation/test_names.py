import pytest

from foundation.errors import InputError
from foundation.names import check_sensor_name


@pytest.mark.parametrize(
    "name", ["left", "cam_0", "rear-left", "0", "caméra", "came\u0301ra", "左", "बायाँ", "x" * 64]
)
def test_letters_of_any_script_name_a_sensor(name):
    assert check_sensor_name(name) == name


@pytest.mark.parametrize(
    "name", ["", ".", "..", "a/b", "a\\b", "a b", "a\n", "a\0", "c:", "a\u202e", "x" * 65]
)
def test_a_name_that_could_leave_a_folder_or_mislead_is_refused(name):
    with pytest.raises(InputError, match="cannot name a sensor"):
        check_sensor_name(name)
