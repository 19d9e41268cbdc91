"""What the lines around a table declare about its values."""

import re
from collections.abc import Iterable

from harness.data.reading.numbers import looks_like_code
from harness.data.reading.units import standard

_GAP = (
    r"(?:missing|no.?data|no value|not available|unavailable|fill.?value|invalid|rinval|\bnull\b"
    r"|\bgaps?\b|\bna[n.]?\b|fehl(?:wert|kenn|end)|l.cke|ausfall|manquant|lacune|faltante|ausente"
    r"|sin dato|falha|mancant|ontbre|欠測|缺测|결측)"
)
_NUMBER = r"(?:-|(?<![\w.:/-]))\d+(?:[.,]\d+)?(?:e\+?\d+)?(?![\d%]|[-/:.]\d)"
_NUMBERS = rf"({_NUMBER}(?:(?:[\s,;/\"']|or|and)+{_NUMBER})*)"
_AFTER = re.compile(rf"{_GAP}([^\d|]{{0,120}}?){_NUMBERS}", re.IGNORECASE)
_BEFORE = re.compile(rf"(?<![\w-]){_NUMBERS}[^\d|,;]{{0,30}}?{_GAP}", re.IGNORECASE)
_AS_CODE = re.compile(r"code|mark|denot|indicat|shown as|given as|fill.?value|rinval", re.I)
_UNIT = re.compile(
    r"(?:\bunits?(?: of measure\w*)?\b|\bCUNIT|einheit|unit[ée]|unidad)[\s:;,=\"]*([^|;,\"\t]+)",
    re.IGNORECASE,
)
LONGEST_LINE = 1000


def declared_codes(lines: Iterable[str]) -> list[float]:
    """The numbers that are said to stand for a gap, as in 'missing values are -777'."""
    codes: list[float] = []
    for line in lines:
        text = line[:LONGEST_LINE].replace("−", "-")
        # 'Missing values: 12' is a count, unless the words say that it is a code.
        stated = [
            number
            for found in _AFTER.finditer(text)
            for number in _numbers(found[2])
            if _odd(number)
            or (number < 0 and re.search("[:=]", found[1]) and _alone(found[1]))
            or (_AS_CODE.search(found[0]) and _alone(found[1]))
        ]
        before = (n for found in _BEFORE.finditer(text) for n in _numbers(found[1]) if _odd(n))
        codes += stated or before
    return list(dict.fromkeys(codes))


def declared_unit(lines: Iterable[str]) -> str:
    """The unit, if the lines state just one."""
    stated = (found[1] for line in lines for found in _UNIT.finditer(line[:LONGEST_LINE]))
    units = {standard(unit) for unit in stated} - {""}
    return units.pop() if len(units) == 1 else ""


def _numbers(text: str) -> list[float]:
    return [float(number.replace(",", ".")) for number in re.findall(_NUMBER, text, re.IGNORECASE)]


def _odd(number: float) -> bool:
    """Whether a number can hardly be a count or a coordinate."""
    return (number < 0 and number.is_integer()) or looks_like_code(number)


def _alone(between: str) -> bool:
    """Whether the words before a number give it as the value, and not as a flag or a count."""
    return len(between) < 30 and not re.search(r"(?i)qual|flag|status|count|[.(]", between)
