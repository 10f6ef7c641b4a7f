import polars as pl
import pytest

from bayesrule import InputError
from bayesrule.io.formats.output import Output


def test_a_later_piece_may_widen_a_column(tmp_path):
    values = [[1, 2], [3], [4.5], [6], ["seven"]]
    for count, kind in (2, pl.Int64), (4, pl.Float64), (5, pl.String):
        pieces = [pl.DataFrame({"x": own}) for own in values[:count]]
        Output(tmp_path / "out.parquet").write(["x"], iter(pieces))
        written = pl.read_parquet(tmp_path / "out.parquet")
        assert written.equals(pl.concat(pieces, how="vertical_relaxed"))
        assert written["x"].dtype == kind


def test_a_bad_piece_keeps_its_error_and_leaves_no_file(tmp_path):
    def pieces():
        yield from [pl.DataFrame({"x": [1]})] * 5
        raise InputError("row 6")

    with pytest.raises(InputError, match=r"^row 6$"):
        Output(tmp_path / "out.parquet").write(["x"], pieces())
    assert not any(tmp_path.iterdir())
