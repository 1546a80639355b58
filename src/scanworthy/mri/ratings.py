"""People's ratings in a table: `mean_rating` runs from 1 (exclude) to 4 (excellent), as MRIQC's do."""

from collections.abc import Sequence

from scanworthy.tables.reading import Row, read_numbers

GOOD, POOR = 2 / 3, 1 / 2  # 3 and 2.5, on the scale from 0 to 1.


def read_ratings(rows: Sequence[Row]) -> list[tuple[Row, float]]:
    """Each row that has a rating, with that rating from 0 to 1."""
    rated = [row for row in rows if row.given("mean_rating")]
    numbers = read_numbers(rated, "mean_rating")
    for row, number in zip(rated, numbers, strict=True):
        if not 1 <= number <= 4:
            raise row.error(f"the mean_rating {number:g} is not from 1 (exclude) to 4 (excellent); rescale the column.")
    return [(row, (number - 1) / 3) for row, number in zip(rated, numbers, strict=True)]
