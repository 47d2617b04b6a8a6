"""A project's `newsvane.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from newsvane.core.calendar import DEFAULT_EXCHANGE
from newsvane.core.errors import InputError
from newsvane.labelers.catalog import SETTINGS_FILE
from newsvane.sources.http import Network

DEFAULT_LABELER = "impact"
ServiceName = Literal["google_news", "yahoo", "yahoo_news", "feeds", "finnhub", "alpaca", "edgar"]
_PRIVATE = re.compile(r"(?:key|token|secret|password)=|://", re.IGNORECASE)
_WITHHELD = "(not recorded)"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LabellingSettings(_Section):
    use: list[str] = [DEFAULT_LABELER]


class NewsSettings(_Section):
    sources: list[Literal["google_news", "yahoo_news", "finnhub", "alpaca"]] = ["google_news"]
    first_days: int = Field(default=3, gt=0, le=3660)
    feeds: dict[str, str] = {}

    @field_validator("feeds")
    @classmethod
    def _named_apart(cls, feeds: dict[str, str]) -> dict[str, str]:
        if taken := feeds.keys() & {*get_args(ServiceName), "prices", "minute_bars"}:
            raise ValueError(f"{min(taken)} is the name of a built-in source; give the feed another")
        return feeds


class PriceSettings(_Section):
    source: Literal["yahoo", "alpaca", "none"] = "yahoo"
    benchmark: bool = True
    first_days: int = Field(default=365, gt=0, le=18_000)


class EdgarSettings(_Section):
    contact: str | None = None
    forms: list[Literal["8-K", "6-K", "10-Q", "10-K", "4"]] = ["8-K", "6-K", "10-Q", "10-K", "4"]


class MinuteBarSettings(_Section):
    source: Literal["yahoo", "alpaca", "none"] = "none"


class BriefSettings(_Section):
    stories: PositiveInt = 15
    large_move: PositiveFloat = 3.0
    reaction_model: str | None = None


class NetworkSettings(_Section):
    timeout: PositiveFloat = 15.0
    pace: dict[ServiceName, NonNegativeFloat] = {}

    def for_clients(self) -> Network:
        return Network({str(service): pace for service, pace in self.pace.items()}, self.timeout)


class Settings(_Section):
    universe: str = "universe.csv"
    exchange: str = DEFAULT_EXCHANGE
    labelling: LabellingSettings = LabellingSettings()
    labelers: dict[str, dict[str, Any]] = {}
    news: NewsSettings = NewsSettings()
    prices: PriceSettings = PriceSettings()
    edgar: EdgarSettings = EdgarSettings()
    minute_bars: MinuteBarSettings = MinuteBarSettings()
    brief: BriefSettings = BriefSettings()
    network: NetworkSettings = NetworkSettings()

    def is_shown(self, labeler: str) -> bool:
        """FinBERT reads tone and not impact, so it is kept for comparison and stays out of the brief."""
        used = str(self.labelers.get(labeler, {}).get("use", labeler))
        return not (used.lower().startswith(("finbert", "hf:")) and "finbert" in used.lower())

    def for_the_record(self) -> str:
        """As JSON, without the addresses and options into which a user may have typed a key."""
        news = self.news.model_copy(update={"feeds": dict.fromkeys(self.news.feeds, _WITHHELD)})
        labelers = {
            name: {key: _WITHHELD if _PRIVATE.search(f"{key}={value}") else value for key, value in options.items()}
            for name, options in self.labelers.items()
        }
        return self.model_copy(update={"news": news, "labelers": labelers}).model_dump_json()


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    if not path.is_file():
        raise InputError(f"{folder.resolve()} is not a newsvane project. Make it one with `newsvane init TICKER...`.")
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(map(_complaint, error.errors()))}. See docs/settings.md.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _complaint(error: Any) -> str:
    setting = ".".join(str(part) for part in error["loc"] if isinstance(part, str) and part != "[key]")
    return f"there is no setting {setting}" if error["type"] == "extra_forbidden" else f"{setting}: {error['msg']}"
