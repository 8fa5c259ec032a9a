"""Small made-up files, each with the quirks of one kind of real download, and what is in them."""

from typing import NamedTuple

import pandas as pd
import pytest
import xlsxwriter


class Saved(NamedTuple):
    name: str
    content: str | dict  # Text, or the rows of each sheet.
    dates: list | None
    values: list | dict  # Of one series, or of each by its id. None marks a missing value.
    options: dict | None = None

    def write(self, folder):
        path = folder / self.name
        if isinstance(self.content, str):
            path.write_bytes(self.content.encode())
        else:
            with xlsxwriter.Workbook(path) as book:
                for name, rows in self.content.items():
                    sheet = book.add_worksheet(name)
                    for number, row in enumerate(rows):
                        sheet.write_row(number, 0, row)
        return path


def lines(*rows, end="\n"):
    return "".join(row + end for row in rows)


def statistics_sheet(periods, *rows):
    notes = [[], ["Theme: Transport"], ["Table Title: Ferry Trips"], [], ["Data last updated: 14/03/2021"], [], []]
    return [*notes, ["Data Series", *periods], *rows, [], ["Notation:"], ["na   not available"]]


MONTHS = ["2020-11-01", "2020-12-01", "2021-01-01", "2021-02-01"]
FILES = [
    Saved(
        "newest_first_between_notes.csv",
        lines(
            *(",,,,", "Theme: Prices,,,,", '"Table Title: Index, 2020 As Base Year, Monthly",,,,', ",,,,"),
            *("Data last updated: 23/03/2021,,,,", "Source: AN OFFICE,,,,", ",,,,", ",,,,"),
            "Data Series,2021 Feb ,2021 Jan ,2020 Dec ,2020 Nov ",
            *("All Goods,104.5,103.25,102,101.125", "  Bread,99.5,98,97.5,96", '    "Rye" Bread,51,50,na,na'),
            *(",,,,", "Footnotes:,,,,", '"Weights come from a survey, made in 2019.",,,,', "All Goods -> Bread:,,,,"),
            "Date generated: 02/04/2021,,,,",
        ),
        MONTHS,
        {
            "All Goods": [101.125, 102, 103.25, 104.5],
            "Bread": [96, 97.5, 98, 99.5],
            '"Rye" Bread': [None, None, 50, 51],
        },
    ),
    Saved(
        "contents_then_tables.xlsx",
        {
            "Content": [[], [], ["Content"], ["No.", "Subject", "Title"], [1, "Sea", "Monthly"], [2, "Sea", "Annual"]],
            "T1": statistics_sheet(
                ["2021 Feb", "2021 Jan", "2020 Dec", "2020 Nov"], ["Total", 90, 80, 70, 60], ["  Night", 9, 8, 7, 6]
            ),
            "T2": statistics_sheet([2020, 2019], ["Total", 700, 600]),
        },
        MONTHS,
        {"Total": [60, 70, 80, 90], "Night": [6, 7, 8, 9]},
        {"sheet": "T1"},
    ),
    Saved(
        "title_again_at_the_foot.csv",
        lines(
            *("Month,Cider sales ?20-?21", "2020-11,310", "2020-12,475", "2021-01,220", "2021-02,260"),
            *(",", "Cider sales ?20-?21,"),
            end="\r\n",
        ),
        MONTHS,
        [310, 475, 220, 260],
    ),
    Saved(
        "less_than_one.csv",
        lines("Category: All", "", "Month,kites: (Norway)", "2020-11,<1", "2020-12,0", "2021-01,<1", "2021-02,37"),
        MONTHS,
        [0.5, 0, 0.5, 37],
    ),
    Saved(
        "two_styles_of_date.csv",
        lines(
            "Shop,Date,Takings,Holiday,Temperature",
            *("1,5/3/21,1200.5,0,4.5", "1,12/3/21,1300,1,6.25", "1,19-03-2021,1250.25,0,7", "1,26-03-2021,1100,0,9.5"),
            *("2,5/3/21,800,0,3.5", "2,12/3/21,850.75,1,5", "2,19-03-2021,790,0,6.5", "2,26-03-2021,805,0,8"),
            end="\r\n",
        ),
        ["2021-03-05", "2021-03-12", "2021-03-19", "2021-03-26"],
        {"1": [1200.5, 1300, 1250.25, 1100], "2": [800, 850.75, 790, 805]},
        {"id_col": "Shop", "time_col": "Date", "target_col": "Takings"},
    ),
    Saved(
        "dots_for_holidays.csv",
        lines("DATE,TINPRICE", "2021-04-01,25.5", "2021-04-02,.", "2021-04-05,26", "2021-04-06,26.75", end="\r\n"),
        ["2021-04-01", "2021-04-02", "2021-04-05", "2021-04-06"],
        [25.5, None, 26, 26.75],
    ),
    Saved(
        "years_only_in_january.csv",
        lines(
            *("\ufeffTabelle: 12345-0001", "Mietindex: Musterland, Monate;;;;", "Musterland;;;;;"),
            ";;Mietindex;;Veränderung zum Vorjahr;;Veränderung zum Vormonat;",
            ";;2015=100;2015=100;in (%);in (%);in (%);in (%)",
            *("2021;Januar;101,5;e;.;;.;", ";Februar;101,5;e;.;;-;", ";März;102,5;e;2,1;e;1,0;e"),
            ";April;103,0;e;2,4;e;0,5;e",
            *(";Mai;...;;...;;...;", "__________", "© Ein Amt, 2021", "Stand: 20.05.2021 / 08:15:00"),
        ),
        ["2021-01-01", "2021-02-01", "2021-03-01", "2021-04-01"],
        [101.5, 101.5, 102.5, 103],
        {"target_col": "Mietindex"},
    ),
    Saved(
        "decimal_commas_newest_first.csv",
        lines(
            *("\ufeffData;Valor", "03/05/2021;12,25", "01/05/2021;12,5", "30/04/2021;11,75", "29/04/2021;11,05"),
            end="\r\n",
        ),
        ["2021-04-29", "2021-04-30", "2021-05-01", "2021-05-03"],
        [11.05, 11.75, 12.5, 12.25],
    ),
    Saved(
        "weeks_beside_other_numbers.csv",
        lines(
            "Item_Code,W0,W1,W2,W3,MIN,MAX,Normalized 0,Normalized 1,Normalized 2,Normalized 3",
            *("A1,4,8,6,5,4,8,0,1,0.5,0.25", "A2,0,0,2,1,0,2,0,0,1,0.5"),
        ),
        None,
        {"A1": [4, 8, 6, 5], "A2": [0, 0, 2, 1]},
    ),
    Saved(
        "years_above_quarters.csv",
        lines(
            *('"Title","Output per head"', '"Code","AB12"', '"Unit",""', '"Release date","22-03-2021"'),
            *('"Next release","28 June 2021"', '"Important notes",', '"2019","1000"', '"2020","1160"'),
            *(f'"{2019 + k // 4} Q{k % 4 + 1}","{235 + 10 * k}"' for k in range(8)),
        ),
        list(pd.date_range("2019-01-01", periods=8, freq="QS")),
        list(range(235, 315, 10)),
    ),
]
for_each_file = pytest.mark.parametrize("saved", FILES, ids=[saved.name for saved in FILES])
