import pytest
from cohorts import made_up_row, publish_rows

ODD = '=1+1 </script><img src=x onerror="document.title=1">'
LONG = "St Bartholomew's Hospital, London"


@pytest.fixture
def opened(tmp_path, page):
    def opened(rows):
        for row in rows:
            row["age"] = str(20 + len(row["path"]) % 3 + int(row["scan_id"], 16) % 5)
        page.goto((publish_rows(tmp_path, rows, ("age", "site")) / "index.html").as_uri())
        return page

    return opened


def listed(page):
    return [path.removeprefix("scans/") for path in page.locator("#rows .scan a").all_inner_texts()]


def test_ten_thousand_rows_are_sorted_filtered_and_paged(opened):
    rows = [made_up_row(n, "NS"[n % 2], "pass" if n % 50 else "review", quality=n / 10_000) for n in range(10_000)]
    page = opened([*rows, made_up_row(10_000, "N", "error", path=ODD)])
    assert listed(page)[:2] == ["scan0.nii", "scan50.nii"]
    assert page.locator("#rows tr").count() == 100
    page.click("[data-sort=quality]")
    page.click("[data-sort=quality]")
    page.click("#next")
    assert listed(page)[0] == "scan9899.nii"
    before = page.locator("[data-plots=scores]").screenshot()
    page.fill("[name=search]", "scan999")
    page.select_option("[name=group]", "S")
    assert listed(page) == [f"scan{index}.nii" for index in (9999, 9997, 9995, 9993, 9991, 999)]
    assert page.locator("[data-plots=scores]").screenshot() != before
    page.click("#clear")
    page.select_option("[name=verdict]", "error")
    assert listed(page) == [ODD]


def test_a_sites_name_finds_that_site_alone_and_back_finds_the_filter_applied(tmp_path, opened):
    (tmp_path / "page.html").write_text("A scan")
    page = opened([made_up_row(n, f"Site {'ABC'[n % 3]}", report="page.html") for n in range(12)])
    assert page.input_value("[name=grouping]") == "site"
    page.fill("[name=search]", "Site C")
    page.click("[data-sort=path]")
    assert listed(page) == (wanted := [f"scan{n}.nii" for n in (2, 5, 8, 11)])
    page.locator("#rows a").first.click()
    page.wait_for_url("**/page.html")
    page.go_back()
    assert (page.input_value("[name=search]"), listed(page)) == ("Site C", wanted)


def test_the_one_bad_site_of_many_leads_the_page_and_its_points_open_its_scans(tmp_path, opened):
    (tmp_path / "bad.html").write_text("A scan")
    rows = [made_up_row(n, f"S{n % 20}") for n in range(60)]
    bad = [made_up_row(n, LONG, "review", noise=0.5, quality=0.55, report="bad.html") for n in (60, 61)]
    page = opened(rows + bad)
    assert page.locator("#notices li").first.inner_text().startswith(f"Site {LONG} is noisier than the rest")
    assert page.evaluate("banded(listed, 'site').map((band) => band[0])")[0] == LONG
    assert page.evaluate("banded(listed, 'site').length") == 21
    page.locator("#notices button").first.click()
    assert listed(page) == ["scan60.nii", "scan61.nii"]
    x, y = page.evaluate("points.get(document.querySelector('canvas'))[0]")[:2]
    page.locator("[data-plots=scores]").hover(position={"x": x, "y": y})
    assert LONG in page.inner_text("#tip")
    page.locator("[data-plots=scores]").click(position={"x": x, "y": y})
    page.wait_for_url("**/bad.html")
