import pytest

from tests.fakes import word_overlap


@pytest.fixture
def quick_metrics(monkeypatch):
    monkeypatch.setattr("workbench.captioning.metrics.MetricModels.against_each", word_overlap)
