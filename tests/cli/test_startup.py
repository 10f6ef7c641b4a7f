from tests.support import run_python

SCRIPT = """
import sys
from bayesrule.cli.startup import import_scikit_learn
import_scikit_learn()
# Before 1.8, scikit-learn imports the optimisers itself.
unused = {"pandas", "scipy.stats"} | ({"scipy.optimize"} - {*sys.modules})
import bayesrule.cli.job, bayesrule.io.decisions
print(sorted({"sklearn", *unused} & {*sys.modules}))
import pandas, scipy.stats
from sklearn.metrics import roc_auc_score
print(scipy.stats.norm.cdf(0), roc_auc_score(pandas.Series([0, 1]), [0.2, 0.7]))
"""


def test_what_a_command_does_not_use_is_imported_only_when_asked_for():
    result = run_python("-c", SCRIPT)
    assert result.stdout.splitlines() == ["['sklearn']", "0.5 1.0"], result.stderr
