"""What the headings of columns mean."""

import re
from collections.abc import Sequence

from dcopula._labels.arguments import listing

#: Patterns for headings in lower case, without spaces, signs or anything in brackets.
_ROLES = {
    "date": r"(obs|observation|sample|mess|local|start)?(date|datum|fecha|data)(time|zeit|utc)?",
    "time": r"(valid)?time(stamp(start)?|utc)?|(uhr)?zeit|t|period|yearmonth"
    r"|yyyymm(dd(hh)?)?|decimal(year|date)|decyear",
    "year": r"(water|hydrological|calendar)?years?|yr|yy|yyyy|wy|jahr|année|annee|año|ano|anno",
    "month": r"months?|mon|mnth|mo|mm|monat|mois|mes|seas|season",
    "quarter": r"quarter|qtr",
    "day": r"day|dy|dd|da|dayofmonth|tag|jour|día|dia",
    "day of year": r"doy|yday|jday|dayofyear|julianday",
    "hour": r"hour|hr|hh|stunde|heure|hora",
    "minute": r"minute|mn",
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
TIME_ROLES = ("date", "time", "year", "month", "quarter", "day", "day of year", "hour", "minute")


def role_of(heading: str) -> str | None:
    """The key of `_ROLES` that a heading stands for, if any."""
    match = _ROLE.fullmatch(re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading.casefold()))
    return list(_ROLES)[int(str(match.lastgroup).removeprefix("role"))] if match else None


def loosely(heading: str) -> str:
    """The same for headings that differ only in letter case or spaces."""
    return " ".join(heading.split()).casefold()


def position_of(name: str, headings: Sequence[str], url: str, advice: str) -> int:
    """Which heading a user means by `name`."""
    found = [k for k, own in enumerate(headings) if own == name]
    found = found or [k for k, own in enumerate(headings) if loosely(own) == loosely(name)]
    if len(found) != 1:
        raise ValueError(
            f'{url} has {len(found) or "no"} columns named "{name}". '
            f"It has: {listing(filter(None, headings))}. {advice}"
        )
    return found[0]
