import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bayesrule as br
from bayesrule.data.inputs import conform_table, learn_table
from bayesrule.data.levels import factorize
from tests.support import blobs

MIXED = {"size": [1.5, None, 3], "colour": ["red", "blue", None], "ok": [True, None, False]}
ENCODED = [[1.5, 1, 1], [np.nan, 0, np.nan], [3, np.nan, 0]]
labels = st.lists(st.integers(-3, 9), min_size=1) | st.lists(st.text("abé", max_size=2), min_size=1)


@given(labels, st.sampled_from([np.array, lambda v: np.array(v, object), pd.Series, pl.Series]))
def test_factorize_agrees_with_sorting(values, container):
    levels, codes = factorize(container(values))
    assert levels.tolist() == sorted(set(values))
    assert levels[codes].tolist() == values


def test_a_rare_label_outside_the_sample_is_found():
    values = np.full(100_000, "common")
    values[77_777] = "a"
    levels, codes = factorize(values)
    assert levels.tolist() == ["a", "common"]
    assert np.flatnonzero(codes == 0).tolist() == [77_777]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame(MIXED),
        pd.DataFrame(MIXED).convert_dtypes(),
        pd.DataFrame(MIXED).astype({"colour": "category"}),
        pl.DataFrame(MIXED, strict=False),
        pl.DataFrame(MIXED, strict=False).cast({"colour": pl.Categorical}).lazy(),
        list(zip(*MIXED.values(), strict=True)),
        pd.DataFrame(MIXED).convert_dtypes().astype(object),  # with pd.NA
        pd.DataFrame(MIXED).convert_dtypes().to_numpy(),
        [[1.5, "red", True], [pd.NaT, "blue", pd.NA], [3, pd.NA, False]],
        MIXED,
        [dict(zip(MIXED, row, strict=True)) for row in zip(*MIXED.values(), strict=True)],
    ],
)
def test_mixed_columns_with_gaps(X):
    table = learn_table(X)
    np.testing.assert_array_equal(table.matrix(), ENCODED)
    np.testing.assert_array_equal(conform_table(X, table.schema).matrix(), ENCODED)


def test_new_rows_that_do_not_fit():
    schema = learn_table(pd.DataFrame(MIXED)).schema
    with pytest.warns(br.Notice, match="'colour' holds 'green', not seen"):
        table = conform_table(pd.DataFrame(MIXED | {"colour": ["RED", "green", "blue"]}), schema)
    np.testing.assert_array_equal(table.matrix()[:, 1], [1, np.nan, 0])
    with pytest.raises(br.InputError, match=r"Row 2 .* 'size' holds 'about 3', not a number"):
        conform_table(pd.DataFrame(MIXED | {"size": ["1", "2", "about 3"]}), schema)
    with pytest.raises(br.InputError, match=r"no column 'colour'\. Did you mean 'color'"):
        conform_table(pd.DataFrame(MIXED).rename(columns={"colour": "color"}), schema)


def test_a_late_bad_cell_is_named_by_its_own_row():
    X, y = blobs(400_000)
    classifier = br.BayesClassifier().fit(X, y)
    X[399_000, 2] = np.inf
    for job in (classifier.predict, lambda X: classifier.fit(X, y)):
        with pytest.raises(br.InputError, match=r"Row 399000 .* column 2"):
            job(X)


@pytest.mark.parametrize("y", [["a", None, "b"], [1, np.nan, 2], ["a", np.nan, "b"]])
def test_a_missing_label_is_refused(y):
    with pytest.raises(br.InputError, match=r"Row 1 .* label is missing"):
        br.BayesClassifier().fit(np.eye(3), y)


@pytest.mark.parametrize(
    "cell", [datetime.date(2020, 1, 2), datetime.time(3), pd.Timestamp(0), datetime.timedelta(1)]
)
@pytest.mark.parametrize("other", [None, 2.5, "soon"])
def test_dates_among_objects_are_refused_by_name(cell, other):
    frame = pd.DataFrame({"a": [1, 2], "seen": pd.Series([other, cell], dtype=object)})
    for X in frame, frame.to_dict("records"):
        with pytest.raises(br.InputError, match="Column 'seen' holds dates or times"):
            learn_table(X)
        with pytest.raises(br.InputError, match=r"'seen' holds .*, not a number"):
            conform_table(X, learn_table({"a": 1, "seen": 2}).schema)


def test_another_library_may_take_dates_and_ragged_mappings():
    y = np.arange(40) % 2
    days = [datetime.date(2000 + n, 1 + 6 * k, 1) for n, k in enumerate(y)]
    months = FunctionTransformer(lambda X: [[day.month] for day in X["day"]])
    words = [{"ab"[k]: 1, f"word {n}": 1} for n, k in enumerate(y)]
    for step, X in (months, pd.DataFrame({"day": days})), (DictVectorizer(), words):
        assert br.evaluate(make_pipeline(step, LogisticRegression()), X, y).error == 0


@pytest.mark.parametrize("names", [["a", "b", "a"], [1, "b", "1"]])
def test_repeated_column_names_are_refused(names):
    X, y = blobs()
    for model in br.BayesClassifier(), br.MinimumRisk(LogisticRegression()):
        if names[0] == "a" or isinstance(model, br.BayesClassifier):
            with pytest.raises(br.InputError, match=f"(?s)share a name.*'{names[2]}'"):
                model.fit(pd.DataFrame(X, columns=names), y)


def test_rows_as_mappings():
    X, y = blobs(features=2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    rule = br.MinimumRisk(br.BayesClassifier()).fit(frame, y)
    rows = [{"b": b, "note": [], "a": a} for a, b in X]
    np.testing.assert_array_equal(rule.predict_proba(rows), rule.predict_proba(X))
    assert rule.decide({"b": X[1, 1], "a": X[1, 0]}).tolist() == [rule.decide(X)[1]]
    again = br.MinimumRisk(br.BayesClassifier()).fit(frame.to_dict("records"), y)
    np.testing.assert_allclose(again.predict_proba(frame), rule.predict_proba(X))
    for X, problem in [
        ({"a": 1, "B2": 2}, "no column 'b'"),
        ([{"a": 1, "b": 2}, {"a": 1}], r"Row 1 .* no column 'b'. Write None"),
        ([{"a": 1, "b": 2}, [1, 2]], r"Row 1 .* not a mapping"),
        ({"a": [1, 2], "b": 2}, "sequences of one length"),
    ]:
        with pytest.raises(br.InputError, match=problem):
            rule.decide(X)
    with pytest.raises(br.InputError, match="have no names"):
        br.BayesClassifier().fit(frame.to_numpy(), y).predict({"a": 1, "b": 2})


def test_a_notice_is_shown_at_the_callers_own_line():
    with pytest.warns(br.Notice, match="constant") as told:
        br.MinimumRisk(br.BayesClassifier()).fit([[1, 7], [2, 7], [4, 7], [6, 7]], list("aabb"))
    assert {notice.filename for notice in told} == {__file__}


def test_a_long_column_of_identifiers_is_numbered_as_a_list_of_them_is():
    names = [None if i % 97 == 0 else f"{'aÉz中𝔘'[i % 5]}{i * 7 % 2999}" for i in range(9000)]
    levels, codes = factorize(pl.Series(names))
    assert levels.tolist() == sorted({*names} - {None})
    assert [None if code < 0 else levels[code] for code in codes] == names
