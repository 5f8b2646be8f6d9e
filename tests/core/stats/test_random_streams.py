"""`RandomStream` derives its distributions from the raw PCG64 stream."""

import numpy as np
import pytest

from wmtpub.core.stats.random_streams import RandomStream


def test_random_stream_consumes_raw_words_low_half_first():
    first_word, second_word = np.random.PCG64(7).random_raw(2).tolist()
    words = [first_word % 2**32, first_word >> 32, second_word % 2**32]
    assert RandomStream(7).draw_uniform(3).tolist() == [word / 2**32 for word in words]
    assert RandomStream(7).draw_integers(1000, 3).tolist() == [word * 1000 >> 32 for word in words]


def test_approximate_normal_has_standard_normal_moments_and_tails():
    values = RandomStream(1).draw_approximate_normal(200_000)
    assert values.mean() == pytest.approx(0, abs=0.01)
    assert values.std() == pytest.approx(1, abs=0.01)
    assert (abs(values) < 1.96).mean() == pytest.approx(0.95, abs=0.005)
