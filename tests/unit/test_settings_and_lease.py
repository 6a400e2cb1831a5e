import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from textshoal_core import settings
from textshoal_core.errors import TextshoalError
from textshoal_core.runtime import java
from textshoal_core.settings import StreamSettings, TrainSettings, TuneSettings
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import LIFETIME, Lease


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("textshoal.toml").write_text('k = 3\nseed = 4\nclusterer = "spark-kmeans"\n')
    monkeypatch.setenv("TEXTSHOAL_K", "5")
    monkeypatch.setenv("TEXTSHOAL_SEED", "6")
    found = TrainSettings.given(k="7")

    assert (found.k, found.seed, found.clusterer) == (7, 6, "spark-kmeans")


def test_ranges_durations_and_lists_are_read_as_people_write_them():
    assert TuneSettings.given(k="2-8:3,20").k == (2, 5, 8, 20)
    found = StreamSettings.given(retain="1.5H", topic="a,b", security_protocol="sasl_ssl")
    assert (found.retain, found.topic, found.security_protocol) == (5400, ["a", "b"], "SASL_SSL")


@pytest.mark.parametrize(
    ("group", "given", "message"),
    [
        (TrainSettings, {"k": "0"}, "--k is '0': expected auto or a whole number above 0"),
        (TuneSettings, {"topics": "25-15"}, "--topics is '25-15': expected numbers from 2"),
        (StreamSettings, {"retain": "soon"}, "--retain is 'soon': expected a duration"),
        (StreamSettings, {"topic_pattern": "("}, "expected a regular expression"),
        (StreamSettings, {"sasl_password": ["secret"]}, "--sasl-password is not text"),
    ],
)
def test_a_bad_setting_is_named(group, given, message):
    with pytest.raises(TextshoalError, match=message):
        group.given(**given)


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    groups = [each for each in vars(settings).values() if getattr(each, "given", None)]
    names = {name for group in groups for name in group.model_fields}

    assert names == set(re.findall(r"^\| `(\w+)`", manual, re.MULTILINE))


def test_the_command_line_starts_without_heavy_imports():
    probe = (
        "import sys, textshoal.cli.main; print({'pyspark', 'numpy', 'pyarrow'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", probe]).strip() == b"set()"


def test_a_lease_has_one_holder_until_it_expires_and_then_the_first_cannot_go_on(
    tmp_path, monkeypatch
):
    store = Store.open_or_create(str(tmp_path))
    with Lease.take(store, "stream") as first:
        assert Lease.take(store, "command") is None
        later = time.time() + LIFETIME + 1
        monkeypatch.setattr(time, "time", lambda: later)
        with Lease.take(store, "stream"), pytest.raises(TextshoalError, match="taken over"):
            first.check()


def test_java_17_is_found_among_other_versions(tmp_path, monkeypatch):
    for version in ("21.0.2", "17.0.9"):
        (tmp_path / version / "bin").mkdir(parents=True)
        (tmp_path / version / "bin/java").touch()
        (tmp_path / version / "release").write_text(f'JAVA_VERSION="{version}"')
    monkeypatch.setattr(java, "installed_homes", lambda: sorted(tmp_path.iterdir(), reverse=True))

    assert java.java_home.__wrapped__() == tmp_path / "17.0.9"
