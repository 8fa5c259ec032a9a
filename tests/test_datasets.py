import pytest

import fastes


def test_air_passengers_has_the_published_ends_and_total():
    data = fastes.datasets.air_passengers()
    assert (len(data), data["1949-01-01"], data["1960-12-01"], data.sum()) == (144, 112, 432, 40363)


def test_skus_are_a_seeded_weekly_panel():
    table = fastes.datasets.skus(12, 20, seed=1)
    assert table.equals(fastes.datasets.skus(12, 20, seed=1)) and not table.equals(fastes.datasets.skus(12, 20, seed=2))
    assert table.groupby("unique_id", observed=True).size().to_dict() == {f"sku_{n:02}": 20 for n in range(1, 13)}
    assert (table.ds[:20].diff().dt.days[1:] == 7).all() and (table.y >= 0).all()


def test_the_grocery_ends_in_a_plan_of_four_weeks():
    table = fastes.datasets.grocery(seed=1)
    assert table.equals(fastes.datasets.grocery(seed=1)) and not table.equals(fastes.datasets.grocery(seed=2))
    assert table.y.isna().groupby(table.unique_id).sum().tolist() == [28] * 5
    chai = table[table.unique_id == "chai"]
    assert (len(chai), chai.price.nunique(), chai.promotion[:28].any(), chai.promotion.any()) == (56, 1, False, True)


def test_a_table_too_large_to_hold_is_refused():
    with pytest.raises(ValueError, match="fewer products"):
        fastes.datasets.skus(10**8)
