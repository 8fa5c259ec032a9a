"""Columns that describe a series."""

import pytest

from fastes.cli.inputs import Source
from fastes.files.reading import ReadWarning

pytestmark = pytest.mark.filterwarnings("ignore::fastes.files.reading.ReadWarning")

PLACES = [("NSW", "Sydney"), ("NSW", "Hunter"), ("VIC", "Geelong")]
TRIPS = "State,Region,Purpose,Date,Trips\n" + "".join(
    f"{state},{region},{purpose},2024-0{month}-01,{month}.5\n"
    for state, region in PLACES
    for purpose in ("Work", "Play")
    for month in (1, 2, 3)
)


def labels(table):
    return table.drop(columns=["ds", "y"]).drop_duplicates().fillna("").to_numpy().tolist()


def sales(days):
    """Rows enough for the reader to trust the types of the first ones."""
    rows = ["Item,Dept,Name,Date,Sales,Price,Remark"]
    for item, dept, name in [("a", "01", "Bolt"), ("b", "002", ""), ("c", "3", "Nut")]:
        for day in range(days):
            date, remark = f"2023-{day // 28 + 1:02}-{day % 28 + 1:02}", "strike" * (day == 2)
            rows.append(f"{item},{dept},{name},{date},{day % 5}.5,{day % 3}.25,{remark}")
    return "\n".join(rows)


@pytest.mark.parametrize("days", [14, 280])
def test_all_that_is_constant_is_kept_as_text(load, days):
    with pytest.warns(ReadWarning, match="Left out the columns 'Price', 'Remark'"):
        table = load(sales(days), target_col="Sales", groups=True)
    assert labels(table) == [["a", "01", "Bolt"], ["b", "002", ""], ["c", "3", "Nut"]]
    assert table.attrs["columns"] == {"unique_id": "Item", "ds": "Date", "y": "Sales", "Dept": "Dept", "Name": "Name"}
    assert table[["unique_id", "ds", "y"]].equals(load(sales(days), target_col="Sales"))


def test_a_pivot_table_fills_down_its_families_but_not_its_remarks(load):
    text = "Family,Item,Remark,Jan 2024,Feb 2024,Max\nX,a,new,1,2,2\n,b,,,4,4\nY,c,,5,6,6\n,d,,7,8,8"
    assert labels(load(text, groups=True)) == [["a", "X", "new"], ["b", "X", ""], ["c", "Y", ""], ["d", "Y", ""]]


def test_a_slip_of_letter_case_does_not_lose_a_column(load):
    assert load(TRIPS.replace("NSW,Hunter", "nsw,Hunter", 1), groups=True).equals(load(TRIPS, groups=True))


def test_a_column_per_series_has_no_descriptions(load):
    table = load("Date,Unit,North,South\n2024-01-01,kg,1,2\n2024-02-01,kg,3,4", groups=True)
    assert list(table) == ["unique_id", "ds", "y"]


@pytest.mark.parametrize("groups", [True, "Purpose", ["State", "Purpose"], ["State", "Region", "Purpose"]])
def test_groups_may_tell_the_series_apart(load, groups):
    table = load(TRIPS, groups=groups)
    assert table[["unique_id", "ds", "y"]].equals(load(TRIPS))
    assert (table["Region"] + " / " + table["Purpose"]).tolist() == table["unique_id"].tolist()


def test_a_group_that_the_id_does_without_stays_out_of_it(load):
    assert labels(load(TRIPS, groups="State"))[:2] == [["Sydney / Work", "NSW"], ["Sydney / Play", "NSW"]]


def test_a_log_that_needs_a_group_and_more_asks_for_the_id(load):
    with pytest.raises(ValueError, match="id_col"):
        load(TRIPS + TRIPS.split("\n", 1)[1], groups="Purpose")


def test_descriptions_pass_through_aggregation_though_some_are_empty(tmp_path):
    (tmp_path / "a.csv").write_text(sales(14))
    source = Source(str(tmp_path / "a.csv"), freq="week", partial="keep", target_col=("Sales",))
    table, columns = source.load(describe=True)
    assert columns["id_col"] == ["Item"]
    totals = table.fillna({"Name": ""}).groupby(["Item", "Dept", "Name"])["Sales"].sum()
    assert totals.to_dict() == {("a", "01", "Bolt"): 33, ("b", "002", ""): 33, ("c", "3", "Nut"): 33}
