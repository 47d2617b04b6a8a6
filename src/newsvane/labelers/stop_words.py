"""Words that say nothing about a company's news. Words of direction and negation are never among them."""

_GRAMMAR = """
a about according across after afterwards all almost along already also although always am amid amidst among amongst
an and another any anybody anyhow anyone anything anyway anywhere are around as at be because become been before
beforehand being beside besides between both but by can could did do does doing done during each eg either else
elsewhere etc even ever every everybody everyone everything everywhere for from get had has have having he hence her
here hereby hers herself him himself his how however i ie if in indeed inside into is it its itself just let may me
meanwhile might mine moreover must my myself namely now of often on once one only onto or other otherwise our ours
ourselves own per perhaps quite rather really same seem several shall she should since so some somebody somehow someone
something sometime sometimes somewhere still such than that the their theirs them themselves then there thereby
therefore these they this those though through throughout thus to together too toward towards upon us very via was we
were what whatever when whenever where whereas wherever whether which whichever while who whoever whom whose why will
with within would yet you your yours yourself yourselves
"""
_WIRE_SERVICES = """
accesswire amex bloomberg brf businesswire co corp corporation corrected globenewswire imbalance inc incorporated llc
llp lp ltd marketwatch nasdaq nyse plc prnewswire refile reuters rpt wrapup wsj
"""

STOP_WORDS = frozenset((_GRAMMAR + _WIRE_SERVICES).split())

# Kept as written: the lemma of "lower" or "less" would lose its direction, and that of "earnings" its meaning.
KEPT_AS_WRITTEN = frozenset(
    {
        *("not", "no", "never", "nor", "neither", "none", "without", "against", "despite"),
        *("up", "down", "above", "below", "over", "under", "off", "out", "ahead", "behind"),
        *("higher", "lower", "highest", "lowest", "more", "less", "most", "least", "fewer"),
        *("better", "worse", "best", "worst", "earnings", "futures", "data", "media"),
    }
)

# Where a headline nearly always means another word than the general dictionary does.
HEADLINE_LEMMAS = {"fed": "fed", "lay": "lay", "left": "leave", "rose": "rise", "sales": "sale", "won": "win"}
