"""A small table with group columns and one dead item."""

import numpy as np

import fastes

REGIONS = {"North": ["Oslo", "Tromsø"], "South": ["Rome", "Málaga"]}
FAMILIES = ["Bread", "Milk", "Tea"]
DEAD = "sku_01"


def shops():
    """Two items of each family in each town."""
    table = fastes.datasets.skus(24, 130).astype({"unique_id": str})
    number = np.arange(24).repeat(130)
    table["region"] = np.take(list(REGIONS), number // 12)
    table["town"] = np.take([town for towns in REGIONS.values() for town in towns], number // 6)
    table["family"] = np.take(FAMILIES, number % 3)
    table.loc[(table.unique_id == DEAD) & (table.ds > "2024-02-01"), "y"] = 0
    return table
