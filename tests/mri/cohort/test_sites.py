from cohorts import made_up_row

from scanworthy.mri.cohort.sites import compare


def texts(rows):
    return [notice["text"] for notice in compare(rows)]


def test_alike_sites_need_no_attention():
    assert texts([made_up_row(n, f"S{n % 9}", te_ms=3 + n % 3 / 100) for n in range(200)]) == []


def test_a_setting_deviates_only_from_its_own_site_and_contrast():
    rows = [made_up_row(n, "A") for n in range(5)] + [made_up_row(n, "B", te_ms=4.5) for n in range(5, 10)]
    rows += [made_up_row(10, "A", te_ms=4.5), made_up_row(11, "A", te_ms=90.0, contrast="T2w")]
    rows += [made_up_row(12, "A", te_ms=None), made_up_row(13, None, te_ms=9.0)]
    assert texts(rows) == ["1 scan has another echo time"]
    assert [row["protocol_deviation"] for row in rows] == [""] * 10 + ["te_ms 4.5 (usually 3)", "", "", ""]


def test_a_site_that_changed_its_protocol_halfway_is_named():
    rows = [made_up_row(n, "C", voxel_mm=("1x1x1", "1x0.997x1", "1x1x1.2", "1x1x1.2")[n % 4]) for n in range(8)]
    assert texts(rows) == ["Site C has no usual voxel size for T1w: 1x1x1 in 4, 1x1x1.2 in 4"]


def test_an_outlier_is_one_within_its_site():
    rows = [made_up_row(n, "A") for n in range(10)] + [made_up_row(n, "B", snr_wm=10 + n / 50) for n in range(10, 16)]
    rows[0] |= {"snr_wm": 10.0, "motion": 0.4}
    rows[1] |= {"quality": 0.99}  # Nobody need look at that.
    assert texts(rows)[0].startswith("Site B is noisier than the rest (snr_wm 10 against 20")
    assert [row["outlier"] for row in rows] == ["motion snr_wm"] + [""] * 15
