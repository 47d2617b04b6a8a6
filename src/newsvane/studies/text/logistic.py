"""A regularised logistic regression on the same terms, as a yardstick for the lexicon."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from newsvane.core.arrays import Floats, Mask
from newsvane.studies.text.corpus import Corpus
from newsvane.studies.text.lexicon import MIN_DAYS, Tuning
from newsvane.studies.text.recipe import Period

STRENGTHS = (0.001, 0.01, 0.1)


def fit_logistic(corpus: Corpus, label: Mask, tuning: Tuning) -> tuple[Floats, float]:
    """Each document's probability from the terms that it holds, and the C of the L2 penalty that was chosen."""
    terms = np.flatnonzero(corpus.frequency(tuning.train.rows) >= min(MIN_DAYS))
    present = corpus.bag[:, terms].sign().astype(np.float64)
    merits = [
        tuning.merit(_probability(present, label, tuning.fitted, strength)[tuning.compared.rows], label)
        for strength in STRENGTHS
    ]
    strength = STRENGTHS[int(np.nan_to_num(merits, nan=-1).argmax())]
    return _probability(present, label, tuning.train, strength), strength


def _probability(present: sparse.csr_array, label: Mask, fitted: Period, strength: float) -> Floats:
    with threadpool_limits(1):  # on vectors this short, BLAS threads only wait for each other
        model = LogisticRegression(alpha=1 / strength, max_iter=500).fit(present[fitted.rows], label[fitted.rows])
    return np.asarray(model.predict_proba(present)[:, 1]).round(12)
