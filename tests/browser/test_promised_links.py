"""The links in tests/promises/. A failure is a broken promise: mend the code, never the edition."""

from contextlib import suppress

import pytest

from tests.promises.editions import EDITIONS, broken, kept, serving_a_copy
from tests.promises.views import follow, seen
from tests.serving import eventually


@pytest.mark.parametrize("edition", EDITIONS, ids=lambda folder: folder.name)
def test_a_kept_link_gives_the_same_view(driver, edition):
    with serving_a_copy(edition) as server:
        for name, link in kept(edition, "links").items():
            follow(driver, server.url + link["link"])
            with suppress(AssertionError):  # The panels fill in later.
                eventually(lambda link=link: not broken(link["shows"], seen(driver)))
            assert broken(link["shows"], seen(driver), name) == []
        driver.page.goto("about:blank")
