"""Comparing scans with the others of their site and contrast, and sites with each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scanworthy.mri.protocol import PROTOCOL

Row = dict[str, Any]
FEWEST_SCANS = 5
_FAR = 3.5  # The usual limit for a modified z-score.
_SD_PER_MAD = 1.4826
_SAME_SETTING = 0.02  # Scanners that choose the shortest TR or TE vary it by about this much.
_FEWEST_FOR_A_PROTOCOL = 3
_VOXEL = re.compile("x".join([r"(\d+\.?\d*)"] * 3))
_SETTINGS = dict(
    zip(
        PROTOCOL,
        (
            *("voxel size", "repetition time", "echo time", "inversion time", "flip angle", "field strength"),
            *("scanner", "coil", "software version"),
        ),
        strict=True,
    )
)


@dataclass(frozen=True)
class Measure:
    """`worse` is 1 if higher is, -1 if lower is, and 0 if neither. A site that is worse in it `is_said` so.

    No spread counts as under `least_spread`, or among very alike scans a harmless difference would stand out.
    That of a ratio is of its logarithm, and a ratio is unusual on either side.
    """

    worse: int
    least_spread: float
    is_said: str = ""
    is_ratio: bool = True


MEASURES = {
    "quality": Measure(-1, 0.04, "has a lower quality", False),
    "motion": Measure(1, 0.05, "has more motion", False),
    "noise": Measure(1, 0.05, "is noisier", False),
    "blur": Measure(1, 0.05, "is more blurred", False),
    "wrap": Measure(1, 0.05, "has more wrap-around", False),
    "spike": Measure(1, 0.05, "has more spikes", False),
    "bias": Measure(1, 0.05, "has a stronger bias field", False),
    "ghosting": Measure(1, 0.05, "has more ghosting", False),
    "snr_wm": Measure(-1, 0.08, "is noisier"),
    "snr_gm": Measure(-1, 0.08),
    "cnr": Measure(-1, 0.08, "has less contrast"),
    "cjv": Measure(1, 0.08),
    "wm2max": Measure(0, 0.12),
    "efc": Measure(1, 0.08),
    "fber": Measure(-1, 0.5, "has more signal in the air"),
    "fwhm_mm": Measure(1, 0.06),
    "gm_ml": Measure(0, 0.1),
}


def grouped[Key: Hashable](rows: Sequence[Row], key: Callable[[Row], Key]) -> dict[Key, list[int]]:
    """The indices of the scans that were judged."""
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        if row["quality"] is not None:
            groups[key(row)].append(index)
    return groups


def peers_key(row: Row) -> tuple[str, str]:
    return row["about"]["site"], row["contrast"] or ""


def _peers(rows: Sequence[Row]) -> dict[tuple[str, str], list[int]]:
    """A scan whose site is unknown has none."""
    return {key: scans for key, scans in grouped(rows, peers_key).items() if key[0] is not None}


def compare(rows: Sequence[Row]) -> list[Row]:
    """Fills in `protocol_deviation` and `outlier`. Returns what needs attention: each a `text`, and its `scans`."""
    values, peers = _values(rows), _peers(rows)
    notices, deviations, outliers = list(_worse_sites(rows, values)), defaultdict(list), defaultdict(list)
    deviating = defaultdict(list)
    for (site, contrast), scans in peers.items():
        for name, words in _SETTINGS.items():
            kinds = _kinds({scan: rows[scan][name] for scan in scans if rows[scan].get(name)})
            if len(kinds) < 2 or (known := sum(map(len, kinds.values()))) < _FEWEST_FOR_A_PROTOCOL:
                continue
            usual, *others = kinds
            if len(kinds[usual]) > known / 2:
                for scan in (scan for other in others for scan in kinds[other]):
                    deviations[scan].append(f"{name} {_text(rows[scan][name])} (usually {_text(usual)})")
                    deviating[words].append(scan)
            else:
                counts = ", ".join(f"{_text(value)} in {len(own)}" for value, own in list(kinds.items())[:4])
                text = f"{_site(site, 'The cohort')} has no usual {words} for {contrast or 'its scans'}: {counts}"
                notices.append({"text": text, "scans": scans})
        for name, measure in MEASURES.items():
            own = values[name][scans]
            if np.isfinite(own).sum() >= FEWEST_SCANS:
                distances = _distances(own, own, measure)
                for scan in np.compress((np.abs(distances) if measure.is_ratio else distances) > _FAR, scans).tolist():
                    outliers[scan].append(name)
    for index, row in enumerate(rows):
        row |= {
            "protocol_deviation": "; ".join(deviations.get(index, ())),
            "outlier": " ".join(outliers.get(index, ())),
        }
    elsewhere = set(deviating.get("scanner", ()))  # Whatever else differs on another scanner is no news.
    for words, scans in deviating.items():
        if words == "scanner" or not elsewhere.issuperset(scans):
            notices.append(notice(scans, "has", "have", f"another {words}"))
    return notices + [notice(list(outliers), "is an outlier", "are outliers", "among similar scans")] * bool(outliers)


def is_flagged(row: Row) -> bool:
    """Whether reviewers are asked about it."""
    return row["verdict"] != "pass" or bool(row["outlier"] or row["protocol_deviation"])


def notice(scans: Sequence[int], one: str, many: str, rest: str = "") -> Row:
    count = "1 scan" if len(scans) == 1 else f"{len(scans):,} scans"
    return {"text": f"{count} {one if len(scans) == 1 else many} {rest}".strip(), "scans": scans}


def usual_ranges(rows: Sequence[Row]) -> dict[tuple[str, str], dict[str, list[float]]]:
    """By `peers_key`: the 5th, 50th and 95th percentile of each measure that enough scans have."""
    ranges: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(dict)
    for key, scans in _peers(rows).items():
        for name in MEASURES:
            if len(known := [value for scan in scans if (value := rows[scan].get(name)) is not None]) >= FEWEST_SCANS:
                ranges[key][name] = np.quantile(known, (0.05, 0.5, 0.95)).tolist()
    return ranges


def _values(rows: Sequence[Row]) -> dict[str, np.ndarray]:
    """NaN where unknown."""
    values = {name: np.array([row.get(name) for row in rows], float) for name in MEASURES}
    return {name: np.log(np.maximum(own, 1e-3)) if MEASURES[name].is_ratio else own for name, own in values.items()}


def _distances(values: np.ndarray, among: np.ndarray, measure: Measure) -> np.ndarray:
    """Modified z-scores, which are positive on the worse side."""
    middle = np.nanmedian(among)
    spread = max(_SD_PER_MAD * float(np.nanmedian(np.abs(among - middle))), measure.least_spread)
    return (values - middle) / spread * (measure.worse or 1)


def _worse_sites(rows: Sequence[Row], values: dict[str, np.ndarray]) -> Iterator[Row]:
    """A site's median must lie a whole spread from the others', beyond what its few scans could give by chance."""
    contrasts = grouped(rows, lambda row: peers_key(row)[1])
    for (site, contrast), scans in _peers(rows).items():
        rest = np.setdiff1d(contrasts[contrast], scans, assume_unique=True)
        findings: dict[str, str] = {}
        for name, measure in MEASURES.items() if site else ():
            own, others = (some[np.isfinite(some)] for some in (values[name][scans], values[name][rest]))
            if not measure.is_said or len(own) < 2 or len(others) < FEWEST_SCANS:
                continue
            # The lower median, so that one poor scan of two does not speak for its site.
            if np.quantile(_distances(own, others, measure), 0.5, method="lower") > 1 + _FAR / np.sqrt(len(own)):
                medians = (np.exp(np.median(some)) if measure.is_ratio else np.median(some) for some in (own, others))
                findings.setdefault(
                    measure.is_said, "{} {:g} against {:g}".format(name, *(float(f"{m:.2g}") for m in medians))
                )
        if len(findings) > 1:  # An artefact says more than the quality that it lowers.
            findings.pop(MEASURES["quality"].is_said, None)
        if findings:
            where = f" in {contrast}" if len(contrasts) > 1 else ""
            text = f"{_site(site)} {' and '.join(findings)} than the rest{where} ({'; '.join(findings.values())})"
            yield {"text": text, "scans": scans}


def _kinds(settings: dict[int, Any]) -> dict[Any, list[int]]:
    """The scans under each value of a setting, the commonest first. Values that are nearly equal are one."""
    first: dict[Any, Any] = {}
    for value, _ in Counter(settings.values()).most_common():
        first[value] = next((other for other in dict.fromkeys(first.values()) if _is_same(value, other)), value)
    kinds = defaultdict(list)
    for scan, value in settings.items():
        kinds[first[value]].append(scan)
    return dict(sorted(kinds.items(), key=lambda kind: -len(kind[1])))


def _is_same(one: Any, other: Any) -> bool:
    if not isinstance(one, str):
        return abs(one - other) <= _SAME_SETTING * other
    if sizes := [found.groups() for text in (one, other) if (found := _VOXEL.fullmatch(text))]:
        return len(sizes) == 2 and all(_is_same(float(a), float(b)) for a, b in zip(*sizes, strict=True))
    return one.casefold() == other.casefold()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _site(name: str, unnamed: str = "") -> str:
    return unnamed if not name else name if name.lower().startswith("site") else f"Site {name}"
