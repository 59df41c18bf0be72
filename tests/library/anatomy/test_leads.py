import pytest

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.anatomy.leads import find_ecg_channels, normalize_lead_name, parse_voltage_unit


def test_voltage_units_are_parsed_to_microvolts():
    spellings = ("mv", "MICROVOLTS", "µV", "4,88 uV", "V", "V1", "0 mV", "mmHg")
    assert list(map(parse_voltage_unit, spellings)) == [1000, 1, 1, 4.88, 1e6, None, None, None]


def test_lead_spellings_are_normalized():
    spellings = ("MDC_ECG_LEAD_AVR", "DII", "ECG v8", "Lead V4r", "RV3", "A 12")
    assert list(map(normalize_lead_name, spellings)) == ["aVR", "II", "V8", "V4R", "V3R", "A 12"]


def test_biosemi_auxiliary_channels_are_not_leads():
    names = ["A1", "EXG1", "GSR1", "Erg1", "Resp", "Plet", "Temp", "Status"]
    assert find_ecg_channels(names, ["uV"] * len(names)) == [0, 1]


def test_eeg_is_refused_unless_it_has_an_ecg_lead():
    with pytest.raises(InputError, match="an EEG"):
        find_ecg_channels(["Fp1", "Cz", "C3"], ["uV"] * 3)
    assert find_ecg_channels(["Fp1", "Cz", "C3", "EKG"], ["uV"] * 4) == [3]
