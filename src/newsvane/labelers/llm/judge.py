"""A labeler made of a prompt and a provider. It asks only what it has no stored answer for."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from newsvane.core.progress import progress
from newsvane.labelers.llm.answers import Answer, as_labels, read_reply
from newsvane.labelers.llm.ledger import Ledger, Usage, open_ledger
from newsvane.labelers.llm.prompt import Prompt
from newsvane.labelers.llm.provider import Halt, Provider, Reply
from newsvane.labelers.llm.questions import key_of, make_questions, pack, shown_items
from newsvane.labelers.protocol import LabelerInfo, fingerprint

ATTEMPTS = 2

log = logging.getLogger("newsvane")


@dataclass
class _Round:
    """What one call has learnt besides the stored answers."""

    failures: dict[str, Answer] = field(default_factory=dict)
    suspects: set[str] = field(default_factory=set)
    """Keys whose reply was unusable. One headline can spoil a whole reply, so each is asked again alone."""
    usage: Usage = field(default_factory=Usage)


class Judge:
    """`settings` are whatever else the answers depend on, the provider's name first."""

    def __init__(
        self, provider: Provider, prompt: Prompt, settings: Iterable[object], per_request: int, cache_dir: Path
    ) -> None:
        digest = fingerprint(provider.model, prompt.system, prompt.version, *map(str, settings))
        reads = ("masked",) if prompt.masked else ("ticker", "name", "headline")
        self.info = LabelerInfo(provider.model, digest, reads)
        self._provider, self._prompt, self._per_request = provider, prompt, per_request
        self._path = cache_dir / "answers" / f"{digest}.sqlite"

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        keys = pl.Series([key_of(item) for item in shown_items(pairs, self._prompt.masked)], dtype=pl.String)
        state, unasked = _Round(), "missing from the reply"
        with open_ledger(self._path) as ledger:
            try:
                self._fill(pairs, keys, ledger, state)
            except Halt as halt:
                unasked = str(halt)
            known = state.failures | ledger.answers(keys)
        answers = [known.get(key, Answer(None, unasked)) for key in keys]
        self._report(answers, state.usage)
        return as_labels(answers, self._prompt.labels)

    def _fill(self, pairs: pl.DataFrame, keys: pl.Series, ledger: Ledger, state: _Round) -> None:
        def unanswered() -> pl.DataFrame:
            return pairs.filter(~keys.is_in(list(ledger.answers(keys))))

        if unanswered().is_empty():
            return
        for reply in self._provider.collect(ledger):
            self._store(reply, ledger, state)
        for _ in range(ATTEMPTS):
            if (rest := unanswered()).is_empty():
                return
            questions = make_questions(rest, self._prompt.masked)
            with progress(f"Asking {self._provider.model}", len(questions)) as advance:
                for reply in self._provider.ask(pack(questions, self._per_request, state.suspects), ledger):
                    self._store(reply, ledger, state)
                    advance(len(reply.keys))

    def _store(self, reply: Reply, ledger: Ledger, state: _Round) -> None:
        count = len(reply.keys)
        read = [Answer(None, reply.failure)] * count if reply.failure else None
        answers = dict(zip(reply.keys, read or read_reply(reply.text, count, self._prompt.labels), strict=True))
        ledger.record(answers, self._provider.model, reply.usage, reply.receipt)
        failed = {key: answer for key, answer in answers.items() if answer.label is None}
        state.failures |= failed
        state.suspects.update(failed if reply.served else ())
        state.usage += reply.usage

    def _report(self, answers: list[Answer], used: Usage) -> None:
        model = self._provider.model
        if used != Usage():
            read = used.input_tokens + used.cache_write_tokens + used.cache_read_tokens
            cost = f", ${used.dollars:,.4f}" if used.dollars else ""
            log.warning(
                f"{model} used {read:,} input tokens ({used.cache_read_tokens:,} from its cache) "
                f"and {used.output_tokens:,} output tokens{cost}."
            )
        for reason, count in Counter(answer.reason for answer in answers if answer.label is None).most_common(3):
            log.warning(f"{model}: {count:,} failed, to be asked again by the next run: {reason}")
