# /// script
# requires-python = "<3.14"  # gensim 4.4 does not build on 3.14
# dependencies = ["gensim>=4.4"]
# ///
"""gensim's c_v, in an environment of its own. Reads `texts` and `topics` as JSON, and prints the value and its time."""

import json
import sys
import time

from gensim.corpora import Dictionary
from gensim.models import CoherenceModel

if __name__ == "__main__":
    given = json.load(sys.stdin)
    dictionary = Dictionary(given["texts"])
    began = time.perf_counter()
    coherence = CoherenceModel(**given, dictionary=dictionary, coherence="c_v").get_coherence()
    print(json.dumps({"coherence": float(coherence), "c_v_seconds": time.perf_counter() - began}))
