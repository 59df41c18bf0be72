import numpy as np
import pytest

DICOM_LEAD_CODES = {"I": 1, "II": 2, "V1": 3, "V2": 4, "V7": 9, "V4R": 12}


@pytest.fixture(scope="session")
def write_dicom():
    """Return a function that writes a 500 Hz multiplex group for each ({lead: µV}, offset in ms)."""
    pydicom = pytest.importorskip("pydicom")

    def make_dataset(**elements):
        dataset = pydicom.Dataset()
        dataset.update(elements)
        return dataset

    def make_group(signals, offset):
        samples = np.column_stack(list(signals.values())).astype("<i2")
        group = make_dataset(
            NumberOfWaveformChannels=len(signals),
            NumberOfWaveformSamples=len(samples),
            SamplingFrequency=500,
            WaveformBitsAllocated=16,
            WaveformSampleInterpretation="SS",
            ChannelDefinitionSequence=[
                make_dataset(
                    ChannelSourceSequence=[
                        make_dataset(CodeValue=f"5.6.3-9-{DICOM_LEAD_CODES[lead]}", CodeMeaning="Ableitung")
                    ],
                    ChannelSensitivity=0.001,
                    ChannelSensitivityUnitsSequence=[make_dataset(CodeValue="mV")],
                )
                for lead in signals
            ],
        )
        if offset is not None:
            group.MultiplexGroupTimeOffset = offset
        group.add_new("WaveformPaddingValue", "OW", b"\0\0")
        group.add_new("WaveformData", "OW", samples.tobytes())
        return group

    def write(path, groups, **elements):
        dataset = make_dataset(
            SOPClassUID=pydicom.uid.TwelveLeadECGWaveformStorage,
            SOPInstanceUID="1.2",
            Modality="ECG",
            WaveformSequence=[make_group(*group) for group in groups],
            **elements,
        )
        dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
        return path

    return write
