from support.kills import soak


def test_kills_at_random_moments_change_nothing(new_machine):
    state = soak(new_machine(), new_machine(), kills=5, seed=1)
    assert state["skipped"] == [(5,)] and len(state["indexed turns"]) == len(state["turns"]) > 500
