"""The links in tests/promises/. A failure is a broken promise: mend the code, never the edition.

The page is read as a screen reader would read it, by roles and labels.
"""

import re

import pytest
from playwright.sync_api import expect

from tests.promises.editions import EDITIONS, kept, serving_a_copy

PATIENT = {"timeout": 60_000}


@pytest.mark.parametrize("edition", EDITIONS, ids=lambda folder: folder.name)
def test_a_kept_link_restores_its_selection_sizes_search_and_tab(page, edition):
    inspector = page.get_by_label("Inspector", exact=True)
    with serving_a_copy(edition) as server:
        for link in kept(edition, "links").values():
            shows = link["shows"]
            page.goto(server.url + link["link"])
            header = inspector.locator("header").nth(1 if "selected" in shows else 0)  # Their list is first.
            expect(header).to_contain_text(shows["selection"], **PATIENT)
            if "shape" in shows:
                expect(inspector).to_contain_text(
                    re.compile(r"\W+".join(map(str, shows["shape"]))), **PATIENT
                )
            if "search" in shows:
                expect(page.get_by_role("search").get_by_role("combobox")).to_have_value(
                    shows["search"], **PATIENT
                )
            if "tab" in shows:
                expect(page.get_by_role("tab", selected=True)).to_contain_text(shows["tab"], **PATIENT)
            if "slice" in shows:
                expect(page.get_by_role("dialog").get_by_label("Slice")).to_have_value(
                    shows["slice"], **PATIENT
                )
            for name in shows.get("selected", ()):
                expect(page.get_by_label("Selection", exact=True)).to_contain_text(name, **PATIENT)
            if "sizes" in shows:
                expect(page.get_by_role("button").filter(has_text=shows["sizes"]).first).to_be_visible(
                    **PATIENT
                )
            if "edit" in shows:
                expect(page.get_by_label("The edited copy")).to_contain_text(shows["edit"], **PATIENT)
            page.goto("about:blank")
