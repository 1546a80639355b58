import pytest

from scanworthy.errors import InputError, UsageError
from scanworthy.rank.labels import read_labels


@pytest.fixture
def read(tmp_path):
    for name in "abcd":
        (tmp_path / name).touch()

    def read(text, **options):
        (tmp_path / "t.csv").write_text(text.replace(" ", "\n"))
        return {example.path.name: example.percentile for example in read_labels(tmp_path / "t.csv", **options)}

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("image,rank a,1 b,2 c,2 d,4", {}),
        ("image,grade a,2 b,1 c,1 d,0 a,2", {}),
        ("Image;Score a;0,9 b;-0,5 c;-0,5 d;-3", {}),
        ("image,score,blur a,0,1 b,0,5 c,0,5 d,0,9", {"column": "Blur", "higher_is_better": False}),
        ("image,grade a,Good b,medium c,Medium d,Poor", {"order": ["poor", "Medium", "Good"]}),
        ("image,rank,rater a,1,Anna b,2,anna c,2,ANNA d,4,Anna", {}),
        ("image,grade,rater a,3,x b,1,x b,3,y c,2,y d,1,y", {}),
    ],
)
def test_every_kind_of_table_gives_the_same_percentiles(read, text, options):
    assert read(text, **options) == {"a": 0.875, "b": 0.5, "c": 0.5, "d": 0.125}


def test_pairs_are_scaled(read):
    assert read("better,worse,tie a,b, a,c,0 b,c,TRUE b,c, b,d,no c,d,") == {
        "a": 0.875,
        "b": 0.625,
        "c": 0.375,
        "d": 0.125,
    }


def test_sets_are_ranked_apart(read):
    text = "image,grade,set a,9,head b,8,head c,2,femur d,1,femur"
    assert read(text) == {"a": 0.75, "b": 0.25, "c": 0.75, "d": 0.25}
    assert list(read(text, only_set="femur")) == ["c", "d"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,grade a,1 e,2", "Row 3: the image .* does not exist"),
        ("image,grade a,1 b,", "Row 3: the grade is empty"),
        ("image,grade a,1 b,Good", "Row 3: the grade 'Good' is not a number"),
        ("image,grade a,1 b,nan", "Row 3"),
        ("image,grade a,1 b,2 a,3", "Row 4: it repeats row 2"),
        ("image,score a,1 b,0,5", "Row 3: it has more cells"),
        ("image;score a;999 b;1,234", "Row 3: the comma"),
        ("image;score a;0,5 b;1.500", "Row 3: 1.500 has a point"),
        ("image,rank,score a,1,1", "both `rank` and `score`"),
        ("image,grade,patient,rater a,1,001,x a,1,1,y", "Row 3: a has another patient"),
        ("better,worse,set a,b,head a,c,femur", "Row 3: a has another set"),
        ("better,worse a,a", "Row 2: it compares an image with itself"),
        ("image,grade", "no rows"),
    ],
)
def test_a_bad_table_names_the_row_or_the_choice(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_another_column_needs_its_direction(read):
    with pytest.raises(UsageError, match="which way"):
        read("image,blur a,1 b,2", column="blur")


def test_grades_in_words_need_their_order(read):
    with pytest.raises(InputError, match=r"holds words.*--order"):
        read("image,grade a,Good b,Poor")
    with pytest.raises(InputError, match=r"Row 3.*not in --order"):
        read("image,grade a,Good b,Fair", order=["Poor", "Good"])
