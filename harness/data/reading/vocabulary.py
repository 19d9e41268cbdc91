"""What the names of columns mean, in the languages of the larger hydrological services."""

import re
import unicodedata
from functools import lru_cache

from harness.data.reading.units import name_and_unit, standard

# Each pattern is sought among the whole words of a name, as `words` gives them.
_WORDS = {
    "flow": r"(stream|river|spring|base|in|out)?flows?|discharges?|disch|runoff|00060|cfs|cumecs?"
    r"|q(obs|sim|mm|mmd|ls|mean|min|max)?|\w*abfluss\w*|durchfluss|debit|debiet|afvoer|caudal"
    r"|vazao|portata|przeplyw|vannforing|\w*(유량|流量)\w*",
    "level": r"stage|stg|(water|river)?levels?|lvl|wl|ga[u]?ge (height|ht)|00065|wasserstand|pegel"
    r"|waterstand|hauteur|niveau|nivel|cota|livello|vannstand|\w*(수위|水位)\w*",
    "rain": r"\w*(?<![rdgt])rain\w*|prec\w*|prcp|ppt|\w*niederschlag\w*|regen\w*|pluie|lluvia"
    r"|chuva|00045|neerslag|^(p|rr|rs|rsk|ptot|tp|pr|pcp)|\w*(강수|강우|降水|雨)\w*",
    "temperature": r"[pa]?temp\w*|t(air|mean|avg|min|max)|^t$|[aw]tmp|00010|\w*(기온|気温)\w*",
    "weather": r"pet|eto?|evap\w*|wind\w*|humid\w*|rh|pressure|snow\w*|swe|s?rad(iation)?",
    "logger": r"batt\w*|volt\w*|ptemp|panel|signal",
    # A label says something about a value, and is none itself.
    "label": r"(id|no|nr|num|number|cd)$|\w*(flags?|code|codigo|status|nummer|kennung)( \d+)?$"
    r"|^(flag|status)|q[cfan]|qual\w*|calidad|valid\w*|sym|symbol\w*|grade|approval\w*"
    r"|consist\w*|reliab\w*|confidence|gute|interpolation|(sensor|data) type|^(rsk?f|wrtr)$"
    r"|^(site|station|stn|basin|지점)(id|no)?$|^gau?ge(id|no)$",
    # A key says which series a row belongs to.
    "key": r"^(id|param\w*|variable\w*|var|element|characteristic\w*|measure|series|units?|지점)$"
    r"|^(site|stations?|stn|gau?ge|basin|catchment|location|well|sensor|param\w*|variable|ts"
    r"|estac\w+|messstellen?|monitoring location)"
    r"( ?(id|no|nr|num|number|nummer|name|code|cd|codigo|type))?$",
    "unit": r"^units?( of measure| name| code)?$",
    "counter": r"^(\d+|n|i|row|index|idx|record|rec|unnamed.*)?$",
    "time": r"(?!up|vali)\w*(date|time|datum|zeit|fecha|날짜|일시|日)\w*"
    r"|^(data|day|month|year|t|jour|dia)$|^(yy|yyyy\w*|yr|wy|water year|jahr|annee|ano)",
    "date": r"^(dates?|datum|fecha|data|date ?time|time ?stamp|날짜|日付)$",
    # What a line of a preamble is about, in its first cell.
    "preamble": r"station\w*|site|name|river|units?|source|zone|step|interval|format|series"
    r"|param\w*|variable|export\w*|created|period|area|lat\w*|lon\w*|type|description|comments?"
    r"|range|first|last|updated?|download\w*|retrieved|generated",
}
# The parts of a date, each as a whole name.
DATE_PARTS = {
    "water year": r"wy|wyear|wyr|(water|hydro\w*|hyd) ?(year|yr)|abflussjahr|wasserjahr"
    r"|hydro\w* jahr|(annee|ano) (hydro|hidro)\w*",
    "year": r"year|yr|yyyy|yy|jahr|annee|ano|anno|년|연도|年",
    "month": r"month|mnth|mth|mon?|mm|monat|mois|mes|mese|월|月",
    "day": r"day|dy|da|dd?|date|tag|jour|dia|giorno|일|日",
    "day of year": r"doy|yday|day of (the )?year|dayofyear|j(ulian)? ?day|julian|jd",
    "hour": r"hour|hr|hh|hhmm|time|stunde|heure|hora|ora|시|時",
    "minute": r"minute|min|mi|mn",
}
PART_RANGES = {
    **dict.fromkeys(("water year", "year"), (0, 2199)),
    **{"month": (1, 12), "day": (1, 366), "day of year": (1, 366)},
    **{"hour": (0, 2400), "minute": (0, 59)},
}
_MONTHS = (  # how they start in English, German, French, Spanish, Portuguese, Italian and Dutch
    *(
        "jan|ene|gen",
        "f[e\ufffd][bv]",
        "ma[r\ufffd]|m\ufffdr|mrz|mrt|maa",
        "a[pvb]r",
        "ma[yig]|mei",
    ),
    *("jun|juin|giu", "jul|juil|lug", "aug|ao[u\ufffd]|ago", "se[pt]", "o[ckut]t", "nov"),
    "d[ei\ufffd][cz]",
)
MONTH_INITIALS = "JFMAMJJASOND"
ROMAN_MONTHS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")
_MONTH = re.compile("|".join(f"({start})" for start in _MONTHS))
_LONGEST_MONTH = len("septiembre")
EXTREMES = {  # the numbers are USGS' codes for these statistics
    "minimum": r"min|minimum|minim[aoe]|lowest|low|00002|최저|最低",
    "maximum": r"max|maximum|maxim[aoe]|highest|high|peak|00001|최고|最高",
}
MEAN = r"mean|avg|average|mittel\w*|media|moy\w*|00003|평균|平均"
_QUANTITIES = ("logger", "temperature", "weather", "flow", "rain", "level")  # the first one wins
_FLOW_UNITS = ("m³/s", "ft³/s", "ML/day", "l/s")


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """A name as plain lower-case words: 'Vazão01Status' is 'vazao 01 status'."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name[:200]))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", plain))
    return " ".join(re.findall(r"\d+|(?:[^\W\d_]|\ufffd)+", spaced.casefold()))


def named_as(meaning: str, name: str) -> bool:
    """Whether a column's name holds a word for `meaning`, such as "flow", "rain" or "label"."""
    pattern = rf"(?<!\S)(?:{_WORDS[meaning]})(?!\S)"
    return bool(re.search(pattern, words(name_and_unit(name)[0] or name)))


def quantity(name: str, unit: str = "") -> str:
    """What a column measures, by its name or else its unit: "flow", "level", "rain", ... or ""."""
    named = next((meaning for meaning in _QUANTITIES if named_as(meaning, name)), "")
    if not named and standard(unit or name_and_unit(name)[1]) in _FLOW_UNITS:
        return "flow"
    return named


def date_part(name: str) -> str:
    """The part of a date that a column is named as, if any."""
    text = words(name)
    return next((part for part, pattern in DATE_PARTS.items() if re.fullmatch(pattern, text)), "")


def month_number(name: str) -> int | None:
    """The month that a word names, from 1."""
    text = words(name)
    found = _MONTH.match(text) if len(text) <= _LONGEST_MONTH and " " not in text else None
    return found.lastindex if found else None
