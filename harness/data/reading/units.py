"""Units, in the many ways that headers spell them."""

import re
import unicodedata

# Each unit's spellings, after `_simplified`. The letter u stands in for an undecodable character.
_SPELLINGS = {
    "m³/s": r"m[3u]/?s|cms|cumecs?|cubicmet(er|re)s?/s",
    "ft³/s": r"cfs|cusecs?|ft[3u]/?s|cubicfeet/s",
    "l/s": r"l/s|lps|lit(er|re)s?/s",
    "m³/h": r"m[3u]/h",
    "m³/day": r"m[3u]/d",
    "ML/day": r"ml/d|mld|megalit(er|re)s?/d",
    "mgd": r"mgd",
    "mm/h": r"mm/h",
    "mm/day": r"mm/?d",
    "mm/month": r"mm/month",
    "in/day": r"in(ch|ches)?/d",
    "mm": r"mm|millimet(er|re)s?",
    "cm": r"cm|centimet(er|re)s?",
    "m": r"m|met(er|re)s?|ma\.?s\.?l\.?|maod|mahd",
    "ft": r"ft|feet|foot",
    "in": r"in|inch|inches",
    "°C": r"([°ou]|deg(rees?)?\.?)?c(elsius)?",
    "°F": r"([°ou]|deg(rees?)?\.?)?f(ahrenheit)?",
    "K": r"(°|deg)?k(elvin)?",
    "Pa": r"pa",
    "hPa": r"hpa|mbar|mb",
    "kPa": r"kpa",
    "m/s": r"m/s",
    "km/h": r"km/h|kph",
    "W/m²": r"w/m[2u]",
    "%": r"%|percent|pct",
}
_DEPTHS = ("mm", "in")  # so much in a step: mm and mm/day are one unit in a daily series
_BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")


def standard(unit: str) -> str:
    """The usual spelling of a unit, such as m³/s for cumecs; nothing if it is not known."""
    text = _simplified(unit)
    return next((name for name, ways in _SPELLINGS.items() if re.fullmatch(ways, text)), "")


def same_unit(one: str, other: str) -> bool:
    """False only if both units are stated, and they differ."""
    short, long = sorted((standard(unit) or _simplified(unit) for unit in (one, other)), key=len)
    return short in ("", long) or (short in _DEPTHS and long.startswith(f"{short}/"))


def name_and_unit(name: str) -> tuple[str, str]:
    """A name such as 'Q (m3/s)' or 'flow_cfs' in its two parts. The unit may be empty."""
    if found := _BRACKETED.search(name):
        return name[: found.start()], found[1].strip()
    for gap in re.finditer(r"(?<=\w)[_ ,]+", name):
        ending = name[gap.end() :]
        # A last letter, as in gauge_c, is as likely a label, unless the name is a temperature's.
        label = len(ending) == 1 and ending != "m" and not re.match(r"(?i)t|.*temp", name)
        if not label and (unit := standard(ending)):
            return name[: gap.start()], unit
    return name, ""


def unit_in(name: str) -> str:
    """The unit in a column's name, or nothing."""
    return name_and_unit(name)[1]


def _simplified(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).casefold().replace("\ufffd", "u")
    text = re.sub(r"[ _]per[ _]|(?<=[m3l])_(?=[sdh])", "/", text).replace("^", "").replace("**", "")
    text = re.sub(r"[ .·]?(s|h|d|day)[-−]1$", r"/\1", text)
    text = re.sub(r"[\s_]", "", text)
    return re.sub(r"/(?:(s)ec(?:ond)?|(h)(?:ou)?r|(d)ay)$", r"/\1\2\3", text).replace("/j", "/d")
