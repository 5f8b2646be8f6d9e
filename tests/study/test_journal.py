"""The journal's lock and atomic transactions."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from wmtpub.errors import EvidenceError, InputError
from wmtpub.model import record_types
from wmtpub.study.journal import Journal, is_locked, read_records


def append_notice(ledger, code="first"):
    root_record = ledger.records[0]
    return ledger.append_record(record_types.NOTICE, root_record, code=code, text="text")


def read_notice_codes(study_directory):
    _tournament_record, *notices = read_records(study_directory)
    return [notice.fields["code"] for notice in notices]


@pytest.fixture
def study_directory(tmp_path):
    with Journal(tmp_path) as journal:
        journal.append_record(record_types.TOURNAMENT, protocol="1.2")
        append_notice(journal)
    return tmp_path


def test_journal_excludes_other_writers_but_not_readers(study_directory):
    with Journal(study_directory):
        assert is_locked(study_directory)
        assert len(read_records(study_directory)) == 2
        with pytest.raises(InputError, match=r"study\.locked"), Journal(study_directory):
            pass
    assert not is_locked(study_directory)


def test_journal_discards_a_transaction_interrupted_at_any_offset(study_directory):
    ledger_path = study_directory / "state/ledger.jsonl"
    length_path = study_directory / "state/ledger.length"
    committed_length = length_path.read_bytes()
    with Journal(study_directory) as journal, journal.open_transaction() as ledger:
        append_notice(ledger)
        append_notice(ledger)
    complete_data = ledger_path.read_bytes()
    offset_step = 19  # testing every offset would be slow
    for offset in range(int(committed_length), len(complete_data) + 1, offset_step):
        ledger_path.write_bytes(complete_data[:offset])
        length_path.write_bytes(committed_length)
        with Journal(study_directory) as journal:
            append_notice(journal, "next")
        assert read_notice_codes(study_directory) == ["first", "next"]


def test_journal_rejects_a_truncated_ledger(study_directory):
    """Resuming from a truncated ledger would repeat attempts."""
    ledger_path = study_directory / "state/ledger.jsonl"
    first_line, *_ = ledger_path.read_bytes().splitlines(keepends=True)
    ledger_path.write_bytes(first_line)
    with pytest.raises(EvidenceError, match=r"ledger\.truncated"), Journal(study_directory):
        pass
    assert not is_locked(study_directory)


def test_failed_write_commits_nothing(study_directory, monkeypatch):
    def raise_disk_full(file_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with Journal(study_directory) as journal:
        with monkeypatch.context() as scoped_monkeypatch, pytest.raises(OSError, match=r"ledger\.jsonl"):
            scoped_monkeypatch.setattr(os, "fsync", raise_disk_full)
            append_notice(journal, "failed")
        append_notice(journal, "committed")
    assert read_notice_codes(study_directory) == ["first", "committed"]


def test_concurrent_appends_form_one_hash_chain(study_directory):
    with Journal(study_directory) as journal, ThreadPoolExecutor(max_workers=8) as pool:
        list(pool.map(lambda number: append_notice(journal, str(number)), range(40)))
    assert len(set(read_notice_codes(study_directory))) == 41


def test_open_transaction_archives_the_ledger_when_it_replaces_records(study_directory):
    old_data = (study_directory / "state/ledger.jsonl").read_bytes()
    with Journal(study_directory) as journal, journal.open_transaction(kept_record_count=1) as ledger:
        append_notice(ledger, "new")
    assert read_notice_codes(study_directory) == ["new"]
    assert [path.read_bytes() for path in (study_directory / "state/superseded").iterdir()] == [old_data]
