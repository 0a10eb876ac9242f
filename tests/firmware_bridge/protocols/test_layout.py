import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.protocols.layout import NUMBER_TYPES, Field, RecordLayout

FIELDS = st.builds(
    Field,
    st.integers(0, 8),
    st.sampled_from(NUMBER_TYPES),
    st.sampled_from(["big", "little"]),
    st.sampled_from([1, -0.001]),
)


def test_a_record_worked_by_hand():
    fields = [Field(0, "i24", "big"), Field(3, "u16", "little", 0.5), Field(5, "f32", "big")]
    assert RecordLayout(9, fields).unpack(bytes.fromhex("fffffe 0201 42060000")).tolist() == [[-2, 129, 33.5]]


@given(st.lists(FIELDS, min_size=1, max_size=6), st.lists(st.binary(min_size=16, max_size=16), max_size=5))
def test_unpacking_in_bulk_equals_reading_one_by_one(fields, records):
    expected = np.array([[field.read(record) for field in fields] for record in records], float).reshape(
        -1, len(fields)
    )
    expected[np.isinf(expected)] = np.nan
    np.testing.assert_allclose(RecordLayout(16, fields).unpack(b"".join(records)), expected, rtol=1e-15)
