import polars as pl
import pytest
from deltalake import DeltaTable

from newsvane.project.store import Store, StoreError, TableSpec

NOTES = TableSpec("notes", pl.Schema({"id": pl.Int64, "part": pl.String, "text": pl.String}), ("id", "part"))


def notes(*ids, text="first"):
    return pl.DataFrame({"id": ids, "text": text})


def test_the_first_row_of_a_key_stands(tmp_path):
    store = Store(tmp_path)
    first = store.append(NOTES, notes(1, 2, 2))
    assert store.append(NOTES, notes(2, 3, text="second"))["id"].to_list() == [3]
    assert store.read(NOTES)["text"].to_list() == ["first", "first", "second"]
    assert store.read(NOTES, as_of=first["stored_at"][0])["id"].to_list() == [1, 2]


def test_a_second_writer_is_told_and_a_reader_is_not(tmp_path):
    store, other = Store(tmp_path), Store(tmp_path)
    with store.writing():
        store.append(NOTES, notes(1))
        assert other.read(NOTES).height == 1
        with pytest.raises(StoreError, match="Another newsvane command is writing"):
            other.append(NOTES, notes(2))
    assert other.append(NOTES, notes(2)).height == 1


def test_compaction_keeps_the_rows_and_an_open_readers_files(tmp_path):
    store = Store(tmp_path)
    for number in range(34):
        store.append(NOTES, notes(number))
    before, reader = store.read(NOTES), DeltaTable(tmp_path / "notes").to_pyarrow_dataset()
    store.compact(NOTES)
    assert len(DeltaTable(tmp_path / "notes").file_uris()) == 1
    assert store.read(NOTES).equals(before)
    assert reader.to_table().num_rows == 34


def test_an_interrupted_first_write_leaves_an_empty_table(tmp_path):
    (tmp_path / "notes" / "_delta_log").mkdir(parents=True)
    (tmp_path / "notes" / "part-0.parquet").write_bytes(b"PAR1 half")
    (tmp_path / "notes" / "_delta_log" / "00000000000000000000.json#1").write_text('{"half')
    store = Store(tmp_path)
    assert store.read(NOTES).is_empty()
    store.append(NOTES, notes(1))
    assert store.read(NOTES).height == 1


def test_another_format_and_an_unusable_path_are_refused(tmp_path):
    (tmp_path / "format-version").write_text("2\n")
    with pytest.raises(StoreError, match="format version 2"):
        Store(tmp_path)
    with pytest.raises(StoreError, match="Use a path without"):
        Store(tmp_path / "news [old]")
