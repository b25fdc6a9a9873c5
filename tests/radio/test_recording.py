import json

import numpy as np
import pytest
import sigmf
import torch
from hypothesis import given
from hypothesis import strategies as st

import semcom
from semcom.link.simulation import seeded


def bursts_of(lengths):
    generator = seeded(0)
    return [semcom.complex_normal((n,), generator) for n in lengths]


@pytest.fixture
def written(tmp_path):
    semcom.write_recording(tmp_path / "take.1", bursts_of([5, 7]), {"system": "mine", "codebook": "abc"})
    return tmp_path / "take.1.sigmf-data", tmp_path / "take.1.sigmf-meta"


@given(lengths=st.lists(st.integers(1, 40), min_size=1, max_size=8), ending=st.sampled_from(["", "-data", "-meta"]))
def test_round_trip(tmp_path_factory, lengths, ending):
    name = tmp_path_factory.mktemp("r") / "a b"
    semcom.write_recording(name, bursts_of(lengths), {})
    read = semcom.read_recording(f"{name}.sigmf{ending}" if ending else name).bursts()
    assert all(torch.equal(a, b) for a, b in zip(read, bursts_of(lengths), strict=True))


@pytest.mark.filterwarnings("error")
def test_the_sigmf_package_validates_and_reads_it(written):
    theirs = sigmf.sigmffile.fromfile(written[1])
    theirs.validate()
    assert np.array_equal(theirs.read_samples(5, 7), bursts_of([5, 7])[1].numpy())


def test_gaps_an_offset_and_a_bom_from_another_program(tmp_path):
    np.arange(10).astype("<c8").tofile(tmp_path / "x.sigmf-data")
    spans = [{"core:sample_start": 107, "core:sample_count": 2}, {"core:sample_start": 101, "core:sample_count": 3}]
    meta = {"global": {"core:datatype": "cf32_le", "core:offset": 100}, "annotations": spans}
    (tmp_path / "x.sigmf-meta").write_text(json.dumps(meta), "utf-8-sig")
    assert [burst.real.tolist() for burst in semcom.read_recording(tmp_path / "x").bursts()] == [[1, 2, 3], [7, 8]]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-3], "cut short: burst 2"),
        (lambda data: data[:48] + np.float32("nan").tobytes() + data[52:], "sample 6, in burst 2, is NaN"),
    ],
)
def test_damaged_samples(written, damage, cause):
    written[0].write_bytes(damage(written[0].read_bytes()))
    with pytest.raises(semcom.SemcomError, match=cause):
        semcom.read_recording(written[0])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cf32_le", "ri8", "not a complex one"),
        ('"semcom:version": 1', '"semcom:version": 2', "format version 2"),
        ('"annotations"', '"notes"', "no annotations"),
        ('"core:sample_count": 7', '"core:sample_count": -7', "annotation 2"),
        ('"core:sample_count": 5', '"core:sample_count": "5"', "annotation 1"),
        ('"global"', "global", "not valid JSON"),
    ],
)
def test_damaged_metadata(written, old, new, cause):
    written[1].write_text(written[1].read_text().replace(old, new))
    with pytest.raises(semcom.SemcomError, match=cause):
        semcom.read_recording(written[1])


def test_a_failed_write_leaves_the_earlier_recording(written, tmp_path):
    def failing():
        yield from bursts_of([3])
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in written}
    with pytest.raises(semcom.SemcomError, match="No space left"):
        semcom.write_recording(written[0], failing(), {})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
