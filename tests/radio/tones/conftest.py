import pytest

from semcom.radio.tones.modem import ToneModem
from semcom.systems import load_system


@pytest.fixture(scope="session")
def wide():
    return ToneModem(load_system("lm-exact"))


@pytest.fixture(scope="session")
def narrow(wide):
    return ToneModem(wide.system, 500)
