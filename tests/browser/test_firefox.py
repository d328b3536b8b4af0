"""The page's main path, in Firefox."""

from tests.browser.firefox import EXECUTABLE, running_firefox
from tests.browser.main_path import visit_a_model_its_link_and_its_standalone_html
from tests.required import missing


def test_a_model_its_link_and_its_standalone_html(tmp_path):
    if not EXECUTABLE:
        missing("Firefox is not on the PATH. FIREFOX can name it.")
    with running_firefox(tmp_path / "profile") as firefox:
        visit_a_model_its_link_and_its_standalone_html(firefox, tmp_path)
