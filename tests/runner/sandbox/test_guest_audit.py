"""The supervisor's static checks of a workspace."""

import pytest

from wmtpub.runner.sandbox.guest import audit


@pytest.mark.parametrize(
    ("source", "expected_defects"),
    [("print(re.escape('a'))", ["a.py uses `re` without its import"]), ("print('a')", [])],
)
def test_audit_reports_missing_import_that_oracle_adds(tmp_path, monkeypatch, source, expected_defects):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(source)
    assert list(audit.flaws("--- a/a.py\n+++ b/a.py\n@@ -0,0 +1 @@\n+import re\n")) == expected_defects
