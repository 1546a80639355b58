"""Whole sessions in Chromium, against the real command."""

import numpy as np
from builders import read_rows, speckle, stored, ultrasound
from playwright.sync_api import expect
from studies import Server, best_first, make_study, write_pictures

NAME = "<script>é'\""


class Rating:
    def __init__(self, page, link, study):
        self.page, self.study = page, study
        page.goto(link)
        page.wait_for_selector("body[data-mode]")

    def shown(self):
        return self.page.eval_on_selector_all(".card", "cards => cards.map(card => card.dataset.picture)")

    def act(self, action, pause_ms=160):
        """Do something that answers, and wait for the next question."""
        before = self.page.get_attribute("body", "data-question")
        self.page.wait_for_timeout(pause_ms)
        action()
        expect(self.page.locator("body")).not_to_have_attribute("data-question", before)

    def press(self, key):
        self.act(lambda: self.page.keyboard.press(key))

    def answer_by_keyboard(self):
        wanted = best_first(self.study, self.shown())
        if len(wanted) == 2:
            return self.press("ArrowLeft" if self.shown() == wanted else "ArrowRight")
        self.page.keyboard.type("".join(str(self.shown().index(name) + 1) for name in wanted))
        return self.press("Enter")

    def has_saved(self, count):
        expect(self.page.locator("#count")).to_contain_text(f"{count} saved")


def exported(run, study):
    assert run("rank", "export", study, "--out", study / "ranking.csv")[0] == 0
    return read_rows(study / "ranking.csv")


def test_a_merge_sort_by_dragging_tapping_and_keys(tmp_path, page, run):
    study = make_study(tmp_path, 18, strategy="mergesort")
    with Server(study) as server:
        rating = Rating(page, server.links["rater"], study)
        cards = page.locator(".card")
        expect(page.locator("#confirm")).to_be_disabled()
        for place, name in enumerate(best_first(study, rating.shown())):
            if (index := rating.shown().index(name)) != place:
                cards.nth(index).drag_to(cards.nth(place))
        rating.act(page.locator("#confirm").click, 410)
        for name in best_first(study, rating.shown())[:-1]:
            cards.nth(rating.shown().index(name)).tap()
        rating.act(page.locator("#confirm").tap, 410)
        while rating.shown():
            rating.answer_by_keyboard()
        expect(page.locator("h1")).to_contain_text("Finished")

        status, printed = run("rank", "annotate", write_pictures(tmp_path / "more", [33]), "--study", study)
        assert (status, server.owner in printed.err) == (0, True)
        expect(cards).to_have_count(2, timeout=10_000)
        while rating.shown():
            rating.answer_by_keyboard()
    rows = sorted(exported(run, study), key=lambda row: row["item"][-7:], reverse=True)
    assert [int(row["mergesort_rank"]) for row in rows] == list(range(1, 20))


def test_an_adaptive_session_to_its_results(tmp_path, page, run):
    (tmp_path / "criteria.txt").write_text("Brighter is <b>better</b>")
    study = make_study(tmp_path, 8, raters=[NAME], criteria=tmp_path / "criteria.txt")
    with Server(study) as server:
        rating = Rating(page, server.links[NAME], study)
        expect(page.locator("#criteria")).to_contain_text("<b>better</b>")
        expect(page.locator("#count")).to_contain_text("min left")
        first = sorted(rating.shown())
        rating.press("ArrowDown")
        rating.press("u")
        assert sorted(rating.shown()) == first

        page.keyboard.press("x")
        for key in ("Space", "Tab"):
            page.keyboard.press(key)
        page.keyboard.type("a name")
        rating.press("Enter")
        for _ in range(90):
            if page.locator("#notice").is_visible():
                break
            rating.answer_by_keyboard()
        expect(page.locator("#notice")).to_contain_text("You can stop here")

        page.goto(server.owner)
        expect(page.locator(".excluded")).to_contain_text(f"Excluded by {NAME}: a name")
        page.fill("[name=rater]", "second")
        page.click("text=Add a rater")
        expect(page.locator("input.link")).to_have_count(2)
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("[data-rater=second]")
        expect(page.locator("input.link")).to_have_count(1)
        page.click("text=Results")
        expect(page.locator(".reason")).to_contain_text("one rater's view", timeout=30_000)
        expect(page.locator(".interval")).to_have_count(7)
        *rows, excluded = exported(run, study)
        page.goto(server.owner)
        page.click("text=Bring back")
        expect(page.locator(".excluded")).to_have_count(0)
    assert (excluded["excluded"], excluded["rank"]) == ("a name", "")
    assert np.corrcoef([int(row["item"][-7:-4]) for row in rows], range(7))[0, 1] < -0.9


def test_double_clicks_reloads_tabs_and_outages_each_count_once(tmp_path, page):
    study = make_study(tmp_path)
    with Server(study) as server:
        page.route("**/screen?watching", lambda route: route.abort())
        rating = Rating(page, server.links["rater"], study)
        rating.act(lambda: page.locator(".card").first.dblclick(delay=60), 410)
        shown = rating.shown()
        page.reload()
        rating.has_saved(1)
        assert rating.shown() == shown

        other = Rating(page.context.new_page(), server.links["rater"], study)
        other.press("ArrowLeft")
        rating.press("ArrowRight")
        expect(page.locator("#notice")).to_contain_text("another tab")
        rating.has_saved(2)
        page.wait_for_timeout(1000)

        # The server stores the answer, but its reply is lost.
        page.route("**/answer", lambda route: (route.fetch(), route.abort()), times=1)
        rating.press("ArrowLeft")
        rating.press("Enter")
        rating.has_saved(3)
    rating.press("ArrowLeft")
    expect(page.locator("#notice")).to_contain_text("Your answer was not saved")
    with Server(study):
        rating.press("Enter")
        rating.has_saved(4)


def test_the_view_is_linked_and_clips_play(tmp_path, page):
    frames = np.stack([speckle(seed, 0.8) for seed in range(8)])
    clips = [stored(ultrasound(frames[start:], FrameTime=50), tmp_path / f"clip{start}") for start in (0, 1)]
    with Server(tmp_path / "study", *clips) as server:
        rating = Rating(page, server.links["rater"], tmp_path / "study")
        page.wait_for_timeout(600)  # Past the end of both clips.
        assert len({page.locator(".card").first.screenshot() for _ in range(5)}) > 1

        page.keyboard.press("Space")
        expect(page.locator("#pause")).to_have_attribute("aria-pressed", "true")
        seen = []
        for key in ("Shift", ".", ",", ","):
            page.keyboard.press(key)
            seen.append(page.locator(".card img").first.get_attribute("src"))
        assert (seen[0] == seen[2], len(set(seen))) == (True, 3)

        def styles():
            script = "images => images.map(getComputedStyle).map(style => style.transform + style.filter)"
            return page.eval_on_selector_all(".card img", script)

        for key in "++nv":
            page.keyboard.press(key)
        zoomed = styles()
        assert zoomed == ["matrix(2, 0, 0, 2, 0, 0)brightness(1.1) contrast(1.1)"] * 2
        page.locator(".card").first.drag_to(page.locator(".card").first, target_position={"x": 50, "y": 50})
        assert styles()[0] == styles()[1] != zoomed[0]
        rating.has_saved(0)


def test_no_slip_of_the_hand_is_an_answer(tmp_path, page):
    study = make_study(tmp_path, 8, strategy="mergesort")
    with Server(study) as server:
        rating, cards = Rating(page, server.links["rater"], study), page.locator(".card")
        page.wait_for_timeout(450)
        cards.nth(3).dblclick(delay=60)
        expect(page.locator(".placed")).to_have_count(1)
        page.keyboard.type("12")
        page.keyboard.press("Enter")
        page.keyboard.press("Backspace")
        assert page.locator(".placed b").all_inner_texts() == ["2nd best", "best"]
        page.keyboard.press("Escape")
        rating.answer_by_keyboard()
        page.wait_for_timeout(450)

        for control in ("#zoom", "#reset"):
            page.focus(control)
            for key in ("ArrowLeft", "ArrowDown", "1", "Escape"):
                page.keyboard.press(key)
        page.click("#brightness")
        for key in ("ArrowRight", "Escape", "1", "x"):
            page.keyboard.press(key)
        page.dblclick("#cancel", delay=60)
        page.wait_for_timeout(450)
        touch = page.context.new_cdp_session(page)

        def fingers(kind, *xs):
            points = [{"x": x, "y": 300, "id": number} for number, x in enumerate(xs)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        fingers("touchStart", 200)
        page.wait_for_timeout(700)
        fingers("touchEnd")
        fingers("touchStart", 200, 260)
        for x in (300, 340, 380):
            fingers("touchMove", 200, x)
        fingers("touchEnd")
        assert float(page.input_value("#zoom")) > 2
        page.wait_for_timeout(200)
        rating.has_saved(1)
        rating.act(cards.first.tap)
        rating.has_saved(2)


def test_an_open_page_follows_the_owners_changes_and_says_what_is_wrong(tmp_path, page, run):
    (tmp_path / "criteria.txt").write_text("A long line of criteria.\n" * 60)
    study = make_study(tmp_path, criteria=tmp_path / "criteria.txt")
    with Server(study) as server:
        page.set_viewport_size({"width": 768, "height": 1024})
        rating, image = Rating(page, server.links["rater"], study), page.locator(".card img").first
        for control in ("#left", "#zoom", "#reset", "#criteria"):
            expect(page.locator(control)).to_be_in_viewport(ratio=1)
        expect(page.locator("#pause")).to_be_hidden()
        assert run("rank", "annotate", "--study", study, "--crop", "0,0,50,50")[0] == 0
        expect(image).to_have_js_property("naturalWidth", 50)
        name = rating.shown()[0]
        page.request.post(f"{server.owner}/exclusion", data={"picture": name, "reason": "a name"})
        expect(page.locator(f"[data-picture='{name}']")).to_have_count(0)
        expect(page.locator(".card")).to_have_count(2)

        page.route("**/pictures/**", lambda route: None)
        page.wait_for_timeout(1200)
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#notice")).to_contain_text("Loading")
        page.goto(server.links["rater"][:-3])
        assert page.inner_text("body").startswith("This link is not valid")
