"""What a judge may answer: the schema that constrains it, the reading of its reply, and what each label means."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from newsvane.core.schemas import LABELS, conform

MAX_REASON = 120


class Meaning(NamedTuple):
    direction: str | None
    category: str | None = "none"


# One word carries direction and category, so a reply cannot contradict itself.
MEANINGS = {
    **{
        f"{direction}_{category}": Meaning(direction, category)
        for category in ("quantitative", "event", "analyst")
        for direction in ("positive", "negative")
    },
    "positive": Meaning("positive"),
    "negative": Meaning("negative"),
    "neutral": Meaning("neutral"),
    "recap": Meaning("neutral"),
    "not_financial": Meaning("neutral"),
    "not_relevant": Meaning(None, None),
}


class Answer(NamedTuple):
    """A key of MEANINGS with the judge's reason, or no label and the reason for the failure."""

    label: str | None
    reason: str


def reply_schema(labels: Sequence[str], count: int | None = None) -> dict[str, Any]:
    """The JSON schema of a reply. `count` adds the bounds that local servers enforce and Claude rejects."""
    fields: dict[str, Any] = {
        "id": {"type": "integer"},
        "reason": {"type": "string"},
        "label": {"type": "string", "enum": list(labels)},
    }
    answers: dict[str, Any] = {"type": "array", "items": _record(fields)}
    if count is not None:
        fields["id"]["enum"] = list(range(1, count + 1))
        fields["reason"]["maxLength"] = MAX_REASON
        answers |= {"minItems": count, "maxItems": count}
    return _record({"addressed": {"type": "boolean"}, "answers": answers})


def _record(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def read_reply(text: str, count: int, labels: Sequence[str]) -> list[Answer]:
    """One answer for each of the ids 1 to `count`. Nothing is guessed from a reply that breaks the schema."""
    try:
        reply = json.loads(text)
        items = [item for item in reply["answers"] if isinstance(item, dict) and type(item.get("id")) is int]
    except ValueError, TypeError, KeyError, RecursionError:
        return [Answer(None, "unreadable reply" if text.strip() else "empty reply")] * count
    if count > 1 and reply.get("addressed") is True:
        return [Answer(None, "shared a request with a headline that gives instructions")] * count
    times = Counter(item["id"] for item in items)
    if not all(1 <= number <= count for number in times):
        # Misnumbered answers could each belong to a neighbour.
        return [Answer(None, "the reply answers items that were not asked")] * count
    by_id = {item["id"]: item for item in items}
    return [_read_item(by_id.get(number), times[number], labels) for number in range(1, count + 1)]


def _read_item(item: dict[str, Any] | None, times: int, labels: Sequence[str]) -> Answer:
    if item is None:
        return Answer(None, "missing from the reply")
    if times > 1:
        return Answer(None, "answered more than once")
    if item.get("label") not in labels:
        return Answer(None, "the answer is not one of the prompt's labels")
    reason = str(item.get("reason") or "")[: 4 * MAX_REASON]
    return Answer(item["label"], reason.encode(errors="replace").decode())  # JSON can spell lone surrogates


def as_labels(answers: Sequence[Answer], labels: Sequence[str]) -> pl.DataFrame:
    """Answers in the shared label columns. A column that the prompt does not ask about stays null."""
    frame = pl.DataFrame(answers, schema={"word": pl.String, "reason": pl.String}, orient="row")
    word = pl.col("word")
    relevant = word != "not_relevant"
    meant = {field: {label: getattr(MEANINGS[label], field) for label in labels} for field in Meaning._fields}
    columns = {
        "status": pl.when(relevant)
        .then(pl.lit("labelled"))
        .when(~relevant)
        .then(pl.lit("dropped"))
        .fill_null("failed"),
        "relevant": relevant,
        "label": word.replace_strict(meant["direction"], default=None, return_dtype=pl.String),
    }
    if set(meant["category"].values()) - {"none", None}:
        columns["category"] = word.replace_strict(meant["category"], default=None, return_dtype=pl.String)
    if "recap" in labels:
        columns["recap"] = pl.when(relevant).then(word == "recap")
    if "not_financial" in labels:
        columns["is_financial"] = pl.when(relevant).then(word != "not_financial")
    return conform(frame.with_columns(**columns).drop("word"), LABELS)
