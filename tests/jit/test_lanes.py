import numpy as np
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from fastes.jit.exponentials import exp, log, power
from fastes.jit.lanes import WIDTH, fma, lane_sum, load, store


@njit(error_model="numpy")
def on_lanes_and_floats(x, y):
    lanes, floats = np.empty((4, len(x))), np.empty((4, len(x)))
    for at in range(0, len(x), WIDTH):
        a, b = load(x, at), load(y, at)
        store(lanes[0], at, exp(a))
        store(lanes[1], at, log(a))
        store(lanes[2], at, power(a, b))
        store(lanes[3], at, fma(a, b, 2) / (1 - abs(a) * b))
    for at in range(len(x)):
        a, b = x[at], y[at]
        floats[:, at] = exp(a), log(a), power(a, b), fma(a, b, 2) / (1 - abs(a) * b)
    return lanes, floats, lane_sum(load(x, 0))


def test_lanes_round_as_floats_do_and_agree_with_numpy():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(-700, 700, 40 * WIDTH), 10 ** random.uniform(-300, 2, 40 * WIDTH)]
    y = np.where(random.random(len(x)) < 0.2, 1, random.random(len(x)))
    lanes, floats, total = on_lanes_and_floats(x, y)
    assert_array_equal(lanes, floats)
    with np.errstate(invalid="ignore"):
        assert_allclose(lanes[:2], [np.exp(x), np.log(x)], rtol=2e-15)
        assert_allclose(lanes[2], x**y, rtol=1e-12)
    assert_allclose(total, x[:WIDTH].sum())


@njit(error_model="numpy")
def on_singles(x, doubles):
    found, widened = np.empty((3, len(x)), np.float32), np.empty(len(x))
    for at in range(0, len(x), WIDTH):
        a = load(x, at)
        store(found[0], at, exp(a))
        store(found[1], at, log(a))
        store(found[2], at, 0.1 + a)
        store(widened, at, a + load(doubles, at))
    return found, widened, lane_sum(load(x, 0))


def test_singles_stay_singles_until_they_meet_doubles():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(-85, 85, 40 * WIDTH), 10 ** random.uniform(-35, 1, 40 * WIDTH)].astype(np.float32)
    doubles = random.random(len(x))
    found, widened, total = on_singles(x, doubles)
    with np.errstate(invalid="ignore"):
        assert_allclose(found[:2], [np.exp(x, dtype=float), np.log(x, dtype=float)], rtol=4e-7)
    assert_array_equal(found[2], np.float32(0.1) + x)
    assert_array_equal(widened, x + doubles)
    assert_allclose(total, x[:WIDTH].sum(dtype=float), atol=1e-4)


def test_the_width_is_the_one_asked_for(pytestconfig):
    asked = pytestconfig.getoption("lane_width")
    assert WIDTH in ([asked] if asked else [8, 16, 32])
