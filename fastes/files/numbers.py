"""Turn cells into floats: decimal commas, thousands separators, currency signs and marks for a missing value.

The decimal mark is chosen once for all the values of a file. Whatever is interpreted is appended to `notes`.
"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.errors import option
from fastes.files.cells import clean, factorize, fold, quote_some
from fastes.files.request import name_option

MISSING = {"", "na", "n/a", "n.a.", "n.a", "#n/a", "#nv", "nan", "null", "none", "missing", "<na>", "\\n", "n.d."}
MISSING |= {".", "..", "...", ":", "?", "x", "[x]", "(na)"}
DASHES = {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}  # Missing to some writers and zero to others.
MISSING_SPELLINGS = sorted({spelling for mark in MISSING for spelling in (mark, mark.upper(), mark.title())} | {"NaN"})

CURRENCY_SIGN = r"[a-z]{0,3}\$|[¢-¥\u20a0-\u20cf฿円元원֏؋৳៛]"
CURRENCY_CODE = r"usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|dkk|nok|pln|kr\.?|zł|rs\.?"
# The rest of ISO 4217, and local signs. Some are words or start ids, so they count only as written, beside an amount.
OTHER_CURRENCY = (
    "AED|AFN|ALL|AMD|ANG|AOA|ARS|AWG|AZN|BAM|BBD|BDT|BGN|BHD|BIF|BMD|BND|BOB|BRL|BSD|BTN|BWP|BYN|BZD|CDF|CLP|COP|CRC|"
    "CUP|CVE|CZK|DJF|DOP|DZD|EGP|ERN|ETB|FJD|FKP|GEL|GHS|GIP|GMD|GNF|GTQ|GYD|HKD|HNL|HRK|HTG|HUF|IDR|ILS|IQD|IRR|ISK|"
    "JMD|JOD|KES|KGS|KHR|KMF|KPW|KRW|KWD|KYD|KZT|LAK|LBP|LKR|LRD|LSL|LYD|MAD|MDL|MGA|MKD|MMK|MNT|MOP|MRU|MUR|MVR|MWK|"
    "MXN|MYR|MZN|NAD|NGN|NIO|NPR|NZD|OMR|PAB|PEN|PGK|PHP|PKR|PYG|QAR|RON|RSD|RUB|RWF|SAR|SBD|SCR|SDG|SGD|SHP|SLE|SOS|"
    "SRD|SSP|STN|SYP|SZL|THB|TJS|TMT|TND|TOP|TRY|TTD|TWD|TZS|UAH|UGX|UYU|UZS|VES|VND|VUV|WST|XAF|XCD|XCG|XOF|XPF|YER|"
    r"ZAR|ZMW|ZWG|RMB|RM|Rp\.?|R(?=\s?\d+[., ]\d)|S/\.?|KSh|Fr\.|TL|Kč|Ft|lei|лв\.?|\u0440\u0443\u0431\.?|грн\.?"
)
BESIDE_AMOUNT = re.compile(
    rf"(?<!\w)(?:{OTHER_CURRENCY})(?=\s[-(]?\d|-?\d+[.,]\d)|(?<=\d)\s?(?:{OTHER_CURRENCY})(?=\)?$)"
)
DECORATION = re.compile(rf"^'|(?<![a-z])(?:{CURRENCY_SIGN}|{CURRENCY_CODE})(?![a-z])")
FLAG = r"\*+|†|[(\[][a-z]{1,2}[)\]]|(?<= )[bepru]{1,2}"  # Provisional, estimated and the like; never k or m.
NUMBER_PATTERN = re.compile(
    r"(?P<below><)? ?(?P<sign>[-+(])? ?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?|inf|infinity)(?P<power>e[-+]?\d+)?"
    rf" ?(?P<percent>%)? ?(?P<after>(?<=\d)-|\))? ?(?P<flag>{FLAG})?"
)
DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|inf|infinity)(?:[{mark}](\d*))?")
    for mark, group in ((".", ",' "), (",", ".' "))
}
# pandas 2 reads 17 digits of a number, and counts leading zeros among them.
PLAIN = {mark: re.compile(rf"(?!-?0(\d|[{mark}]0000).{{14}})-?\d*[{mark}]?\d+([eE][-+]?\d+)?") for mark in ".,"}
SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
REMARKS = {
    "below": "Values such as {} were read as half their bound.",
    "percent": "Values such as {} were read in per cent, not as fractions.",
    "flag": "The flag was ignored in values such as {}.",
}


class Number(NamedTuple):
    """A cell's value under each decimal mark that fits it, and the key in REMARKS of what else it holds."""

    values: dict[str, float]
    remark: str | None = None


def is_missing(text: str) -> bool:
    bare = re.sub(r"^\*+$|(?<=:) [a-z]$", "", DECORATION.sub("", fold(text)).strip())
    return bare in MISSING or bare in DASHES


def parse_number(text: str) -> Number | None:
    match = NUMBER_PATTERN.fullmatch(DECORATION.sub("", fold(BESIDE_AMOUNT.sub("", text)).translate(SIGNS)).strip())
    if not match or (match["sign"] == "(") != (match["after"] == ")"):
        return None
    factor = (-1 if match["sign"] == "-" or match["after"] else 1) * (0.5 if match["below"] else 1)
    values = {}
    for mark, pattern in DIGITS.items():
        if parts := pattern.fullmatch(match["digits"]):
            whole, fraction = re.sub(r"[.,' ]", "", parts[1]), f".{parts[2]}" if parts[2] else ""
            with suppress(ValueError):
                values[mark] = factor * float(whole + fraction + (match["power"] or ""))
    return Number(values, next((name for name in REMARKS if match[name]), None)) if values else None


def parse_numbers(cells: pd.Series, decimal: str | None, delimiter: str | None, notes: list[str]) -> np.ndarray:
    """Floats, with NaN for a missing value. If some cells are words, an object array that keeps them."""
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(np.float64, na_value=np.nan)
    codes, labels = factorize(cells)
    values: list[Any] = [cell if isinstance(cell, float) else clean(cell) for cell in labels.tolist()]
    numbers = {text: parse_number(text) for text in values if isinstance(text, str)}
    parsed = {text: number for text, number in numbers.items() if number}
    mark = decimal or _vote_on_mark(parsed.values()) or _guess_mark(parsed, delimiter, notes)
    meanings = {text: np.nan for text, number in numbers.items() if not number and is_missing(text)}
    if dashes := [text for text in meanings if DASHES.intersection(text)]:
        notes.append(f"{quote_some(dashes)} was read as a missing value. If it stands for zero, replace it with 0.")
    if len(currencies := _find_currencies(parsed)) > 1:
        notes.append(f"The values are in several currencies, which were not converted: {quote_some(currencies)}.")
    for name, remark in REMARKS.items():
        if examples := [text for text, number in parsed.items() if number.remark == name]:
            notes.append(remark.format(quote_some(examples[:1])))
    meanings |= {text: number.values[mark] for text, number in parsed.items() if mark in number.values}
    dtype = np.float64 if len(meanings) == len(numbers) else object
    return np.array([meanings.get(value, value) for value in values], dtype)[codes]


def _find_currencies(texts: Iterable[str]) -> list[str]:
    shapes = set(re.sub(r"\d[\d.,]*", "0.0", "\n".join(texts)).split("\n"))
    found = {each for shape in shapes for each in BESIDE_AMOUNT.findall(shape) + DECORATION.findall(fold(shape))}
    return sorted({each.strip().upper() for each in found} - {"'"})


def find_first_word(values: np.ndarray) -> int:
    """The position of the first word in an object array from `parse_numbers`."""
    return next(position for position, value in enumerate(values) if isinstance(value, str))


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove, if any."""
    return _vote_on_mark(filter(None, map(parse_number, set(cells))))


def fast_decimal_mark(cells: Iterable[str], decimal: str | None, delimiter: str | None) -> str | None:
    """The decimal mark with which pandas can safely parse cells like these by itself, if there is one."""
    numbers = {text: number for text in set(cells) if (number := parse_number(text))}
    mark = decimal or _vote_on_mark(numbers.values()) or ("." if delimiter == "," else None)
    return mark if mark and all(map(PLAIN[mark].fullmatch, numbers)) else None


def _vote_on_mark(numbers: Iterable[Number]) -> str | None:
    """The mark that most of the unambiguous numbers have: 1,5 and 1,234.5 fit only one, while 1,234 fits both."""
    votes = Counter(next(iter(number.values)) for number in numbers if len(number.values) == 1)
    return votes.most_common(1)[0][0] if votes else None


def _guess_mark(numbers: dict[str, Number], delimiter: str | None, notes: list[str]) -> str:
    """Commas between cells go with a decimal point, and semicolons with a decimal comma, though less surely."""
    doubtful = next((text for text, number in numbers.items() if number.values["."] != number.values[","]), None)
    if doubtful is None or (delimiter == "," and "." in doubtful):
        return "."
    advice = f"{option('decimal', '.')} or {name_option('decimal', ',')}"
    if delimiter == ";" and "." in doubtful:
        raise ValueError(f"The point in {doubtful!r} may mark decimals or thousands. Name the decimal mark: {advice}.")
    mark = "," if delimiter == ";" else "."
    notes.append(f"{doubtful!r} was read as {numbers[doubtful].values[mark]:g}. The decimal mark is set by {advice}.")
    return mark
