import contextlib
import os
import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
import torch
from biotuch_core.errors import BioTuchError
from biotuch_io.importers import safe_load
from biotuch_io.importers.safe_load import load_data
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

VALUES = np.arange(24, dtype=np.float32).reshape(4, 6)


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


SAVERS = {
    "plain.pkl": lambda path, data: path.write_bytes(pickle.dumps(data)),
    "joblib.pkl": lambda path, data: joblib.dump({"first": VALUES, **data, "last": np.array([data], object)}, path),
    "objects.npy": lambda path, data: np.save(path, np.array(data, object)),
    "zipped.pt": lambda path, data: torch.save(data, path),
    "older.pt": lambda path, data: torch.save(data, path, _use_new_zipfile_serialization=False),
}


@given(
    arrays.arrays(arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_side=0)),
    st.integers(2, 5),
)
def test_pickled_arrays_come_back_equal(tmp_path, values, protocol):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"a": values.T, "n": np.float32(2)}, protocol))
    found = load_data(tmp_path / "a.pkl")
    np.testing.assert_array_equal(found["a"], values.T)
    assert found["n"] == 2
    joblib.dump({"a": values.T, "b": [values]}, tmp_path / "a.pkl", compress=protocol % 2, protocol=protocol)
    np.testing.assert_equal(load_data(tmp_path / "a.pkl"), {"a": values.T, "b": [values]})


@pytest.mark.parametrize("name", ["a.npz", "a.pkl"])
def test_a_small_file_that_unpacks_past_the_limit_is_refused_before_the_memory_is_spent(tmp_path, monkeypatch, name):
    zeros = np.zeros(2**26, np.uint8)
    np.savez_compressed(tmp_path / "a.npz", a=zeros)
    joblib.dump(zeros, tmp_path / "a.pkl", compress=3)
    monkeypatch.setattr(safe_load, "LARGEST_BYTES", zeros.size - 1)
    tracemalloc.start()
    try:
        with pytest.raises(BioTuchError, match="limit of 1 GiB"):
            load_data(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < zeros.size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["plain.pkl", "zipped.pt", "older.pt"])
def test_torch_tensors_become_arrays(tmp_path, name):
    tensor = torch.tensor(VALUES)
    SAVERS[name](tmp_path / name, {"view": tensor[1:, ::2].T, "weight": torch.nn.Parameter(tensor.double())})
    found = load_data(tmp_path / name)
    assert np.array_equal(found["view"], VALUES[1:, ::2].T)
    assert np.array_equal(found["weight"], VALUES)


@pytest.mark.parametrize("name", [*SAVERS, "objects.npz"])
def test_a_file_that_would_run_code_is_refused_and_runs_nothing(tmp_path, name):
    save = SAVERS.get(name, lambda path, data: np.savez(path, **data))
    save(tmp_path / name, {"body_pose": MakesFolder(tmp_path / "ran")})
    with pytest.raises(BioTuchError, match=r"would run code \(posix.mkdir\)"):
        load_data(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@given(st.sampled_from(sorted(SAVERS)), st.floats(0, 0.9), st.text("0123abc()]}.", max_size=3).map(str.encode))
def test_a_cut_file_is_named_as_damaged_and_an_altered_one_never_crashes(tmp_path, name, share, junk):
    path = tmp_path / name
    SAVERS[name](path, {"a": VALUES})
    data = path.read_bytes()
    cut = int(share * len(data))
    path.write_bytes(data[:cut])
    with pytest.raises(BioTuchError, match=name):
        load_data(path)
    path.write_bytes(data[:cut] + junk + data[cut + len(junk) :])
    with contextlib.suppress(BioTuchError):
        load_data(path)
