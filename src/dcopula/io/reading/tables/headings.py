"""What the headings of columns mean."""

import re
from collections.abc import Sequence

from dcopula._labels.arguments import listing
from dcopula._labels.written_dates import PART_NAMES

_WATER_YEAR = r"(water|hydro(logic(al)?)?)(years?|yr)|wy(ear)?"
#: Patterns for headings in lower case, without spaces, signs or anything in brackets.
_ROLES = {
    "date": r"(obs|observation|sample|mess|local|start)?(date|datum|fecha|data)"
    r"(time|zeit|utc|start|beginn?)?",
    "time": r"(valid)?time(stamp(start)?|utc)?|(uhr)?zeit|t|period|yearmonth"
    r"|yyyymm(dd(hh)?)?|decimal(year|date)|decyear",
    "year": rf"{PART_NAMES['year']}|calendaryears?|{_WATER_YEAR}",
    "month": rf"{PART_NAMES['month']}|seas|season",
    "quarter": r"quarter|qtr",
    "day": PART_NAMES["day"],
    "day of year": r"doy|yday|jday|dayofyear|julianday",
    "hour": rf"{PART_NAMES['hour']}|hhmm|hrmn",
    "minute": r"minute|mn",
    "other period": r"(iso)?week(ofyear)?|wk|de[ck]ad|pentad",
    "station": r"(stations?|stn|sta|site|gau?ge|location|basin|catchment|well|estaci[oó]n)"
    r"(id|no|nr|number|code|name)?|.*station(id|number)",
    "label": r"id|name|code|(city|place|region|country)(name|code)?",
    "variable": r"(variable|var|element|parameter|param|quantity)(name|code)?|datatype|measure|indicator",
    "value": r"(data|obs)?value|val|wert|valeur|valor",
    "units": r"units?|einheit",
    "lat": r"lat|latitude",
    "lon": r"lon|long|lng|longitude",
    "elevation": r"elevation|elev|altitude",
    "row number": r"|unnamed\d+|index|row|rownames|no|nr|x",
}
_ROLE = re.compile("|".join(f"(?P<role{k}>{pattern})" for k, pattern in enumerate(_ROLES.values())))
TIME_ROLES = (
    "date",
    "time",
    "year",
    "month",
    "quarter",
    "day",
    "day of year",
    "hour",
    "minute",
    "other period",
)


def role_of(heading: str) -> str | None:
    """The key of `_ROLES` that a heading stands for, if any."""
    match = _ROLE.fullmatch(_bare(heading))
    return list(_ROLES)[int(str(match.lastgroup).removeprefix("role"))] if match else None


def is_water_year(heading: str) -> bool:
    return bool(re.fullmatch(_WATER_YEAR, _bare(heading)))


def _bare(heading: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading.casefold())


def loosely(heading: str) -> str:
    """The same for headings that differ only in letter case or spaces."""
    return " ".join(heading.split()).casefold()


def position_of(name: str, headings: Sequence[str], url: str, advice: str) -> int:
    """Which heading a user means by `name`. Of several that are headed ANOM, "ANOM 2" is the second."""
    found = [k for k, own in enumerate(headings) if own == name]
    found = found or [k for k, own in enumerate(headings) if loosely(own) == loosely(name)]
    stem, _, number = loosely(name).rpartition(" ")
    alike = [k for k, own in enumerate(headings) if stem and loosely(own) == stem]
    if not found and len(alike) > 1 and number.isdecimal() and 1 <= int(number) <= len(alike):
        return alike[int(number) - 1]
    if len(found) > 1:
        advice = f'Choose one by its place among them, as "{name} 2".'
    if len(found) != 1:
        raise ValueError(
            f'{url} has {len(found) or "no"} columns named "{name}". '
            f"It has: {listing(filter(None, headings))}. {advice}"
        )
    return found[0]
