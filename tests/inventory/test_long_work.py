from types import SimpleNamespace

from inventory.common import long_work


def test_a_long_loop_gives_way_after_each_turn_and_not_after_each_item(monkeypatch):
    done, gave_way_after = [], []
    clock = SimpleNamespace(
        perf_counter=lambda: 1 + len(done) * 0.3 * long_work.TURN_SECONDS,
        sleep=lambda _seconds: gave_way_after.append(len(done)),
    )
    monkeypatch.setattr(long_work, "time", clock)
    for item in long_work.giving_way(range(10)):
        done.append(item)
    assert (done, gave_way_after) == (list(range(10)), [0, 4, 8])
