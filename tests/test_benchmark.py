"""The benchmark's arithmetic, on a pretend clock."""

from types import SimpleNamespace

import pytest

from scripts.benchmarks import timing


def test_the_ratio_is_against_the_fastest_peer(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def taking(seconds):
        return lambda: setattr(clock, "now", clock.now + seconds)

    peers = {"slow": taking(0.009), "quick": taking(0.006)}
    row = timing.compare("case", taking(0.002), peers, floor=taking(0.001))
    assert row.peer_name == "quick"
    assert row[2:8] == pytest.approx((0.002, 0.006, 3, 3, 3, 0.001))
