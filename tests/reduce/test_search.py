from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.reduce.search import minimise


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.integers(0, 199), min_size=1, max_size=4))
def test_only_the_items_that_fail_together_are_left(guilty):
    assert minimise(list(range(200)), guilty.issubset) == sorted(guilty)


def test_one_guilty_item_costs_two_bisections():
    trials = []
    assert minimise(list(range(1024)), lambda items: trials.append(1) or 700 in items) == [700]
    assert len(trials) <= 20
