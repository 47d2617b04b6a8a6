"""A toy encoder, and a market in which one word makes a move large and another makes it a rise."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import PRICES, conform
from newsvane.labelers.protocol import LabelerInfo

COMPANIES = {"ALD": "Alderon", "BRV": "Brevix", "CRN": "Corvane", "DLM": "Dolmara", "ELT": "Eltrix", "FNW": "Fenwyck"}
UNIVERSE = pl.DataFrame({"ticker": list(COMPANIES), "name": list(COMPANIES.values())})
FILLER = "plant order unit region supplier contract mill depot fleet brand patent licence harbour mine store".split()
WORDS = [*FILLER, "huge", "minor", "wins", "loses", "target", "time", "title", "content", "|", "(", ")"]


def toy_encoder(folder: Path, architecture: str = "bert") -> str:
    """Save a one-layer encoder with a word-level vocabulary, and return its name."""
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS, *(name.lower() for name in COMPANIES.values())]
    tokenizer = Tokenizer(models.WordLevel({token: number for number, token in enumerate(tokens)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    special = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
    config = AutoConfig.for_model(architecture, vocab_size=len(tokens), max_position_embeddings=128, **sizes, **ids)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


class EveryHeadline:
    """A labeler to which everything is a catalyst."""

    info = LabelerInfo("every", "1")

    def label(self, pairs):
        return pairs.select("headline", status=pl.lit("labelled"), label=pl.lit("positive"), category=pl.lit("event"))


def planted_market(days: int = 260, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Overnight headlines and daily prices."""
    random = np.random.default_rng(seed)
    sessions = TradingCalendar.covering(date(2021, 1, 4), date(2025, 1, 1)).sessions
    sessions = sessions.filter(pl.col("day") >= date(2021, 1, 4)).head(days + 25)
    shape = (sessions.height, len(COMPANIES))
    huge, rises = random.random(shape) < 0.3, random.random(shape) < 0.5
    reported = (random.random(shape) < 0.6) & (np.arange(shape[0]) >= 25)[:, None]
    market = random.normal(0, 0.01, (shape[0], 1))
    moves = market + random.normal(0, 0.008, shape) + reported * huge * np.where(rises, 0.03, -0.03)
    closes = pl.DataFrame(
        100 * np.exp(np.cumsum(np.hstack([moves, market]), axis=0)), [*COMPANIES, "SPY"], orient="row"
    )
    prices = closes.with_columns(date=sessions["day"]).unpivot(index="date", variable_name="ticker", value_name="close")
    rows = []
    for day, company in np.argwhere(reported).tolist():
        ticker, name = UNIVERSE.row(company)
        words = ["wins" if rises[day, company] else "loses", "huge" if huge[day, company] else "minor"]
        filler = random.choice(FILLER, random.integers(3, 7), replace=False)
        rows.append(
            (ticker, sessions["open"][day] - timedelta(minutes=100 + day % 40), " ".join([name, *words, *filler]))
        )
    headlines = pl.DataFrame(rows, ["ticker", "published", "headline"], orient="row")
    return headlines, conform(prices.with_columns(adj_close="close"), PRICES)


def as_filings(headlines: pl.DataFrame) -> pl.DataFrame:
    """The same stories as a user's table of filings, with the telling words in the text."""
    number = pl.int_range(pl.len())
    return headlines.select(
        accession=pl.format("0000000001-21-{}", number.cast(pl.String).str.zfill(6)),
        ticker="ticker",
        company=pl.col("ticker").replace_strict(COMPANIES),
        form=pl.lit(pl.Series(["8-K", "8-K/A", "10-Q"])).gather(number % 3),
        accepted="published",
        text="headline",
    )


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
