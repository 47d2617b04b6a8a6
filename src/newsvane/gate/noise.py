"""Machine-made notices that name a company but say nothing about it."""

import polars as pl

OPTIONS_NOISE = "noise: options chain"
LAW_FIRM_NOISE = "noise: law-firm advert"

_OPTIONS = "|".join(
    (
        r"[a-z]\d{6}[cp]\d{8}",
        r"\d{4} \$?\d+(?:\.\d+)? (?:call|put)s?(?: \(|$| option| interactive| stock)",
        r"options? (?:chains?|alerts?|sweeps?|flow|activity|volume|frenzy|trading (?:trends|activity)|market dynamics)",
        r"(?:put|call) (?:and|&) (?:put|call) options|(?:call|put) sweeps?|options (?:now available|begin trading)",
        r"first week of .*options|unusual(?:ly active)? (?:call |put )?options?|whale (?:trades|alerts)",
        r"whales (?:are )?doing with|stocks whale activity",
    )
)
_FIRMS = (
    r"rosen(?: law|, )|pomerantz|levi & korsinsky|bragar|schall law|glancy|kessler topaz|bronstein,? gewirtz|faruqi"
    r"|kahn swick|hagens berman|robbins (?:geller|llp|arroyo)|kirby mcinerney|bernstein liebhard|johnson fistel"
    r"|halper sadeh|kaskela|portnoy law|gross law|klein law|vincent wong|howard g\. smith|frank r\. cruz|claimsfiler"
    r"|block & leviton|rigrodsky|monteverde|weisslaw|wolf haldenstein|scott\+scott|kaplan fox|jakubowitz|gainey mckenna"
)
_SOLICITING = "|".join(
    (
        r"(?:shareholder|stockholder|investor|deadline|class action|lawsuit|investigation)(?: action)? "
        r"(?:alert|reminder|notice|deadline)(?::| ?[-–] | for )",
        r"lead plaintiff (?:deadline|motion)|secure counsel|contact the firm|to lead .*(?:lawsuit|class action)",
        r"(?:reminds|encourages|notifies|urges) .*(?:investors|shareholders) .*(?:class action|losses|lawsuit)",
        r"(?:claims|investigation|class action|lawsuit).* on behalf of .*(?:investors|shareholders|stockholders)",
        r"(?:law firm|law offices?|llp).* (?:announces|investigat|reminds|files).*(?:investigation|class action)",
    )
)


def noise_kind(headline: pl.Expr) -> pl.Expr:
    """Why a headline is noise, or null when it is not."""
    text = headline.str.to_lowercase()
    return (
        pl.when(text.str.contains(_OPTIONS))
        .then(pl.lit(OPTIONS_NOISE))
        .when(text.str.contains(f"{_FIRMS}|{_SOLICITING}"))
        .then(pl.lit(LAW_FIRM_NOISE))
    )
