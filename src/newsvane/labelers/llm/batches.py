"""Message Batches that survive a kill: each is written down before it is sent, and struck off once stored."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import takewhile
from typing import Any

import anthropic
from anthropic.types.messages import MessageBatchResult

from newsvane.labelers.llm.ledger import Ledger, OpenBatch
from newsvane.labelers.llm.provider import Halt
from newsvane.labelers.llm.questions import Request
from newsvane.labelers.protocol import fingerprint

# The service allows 100,000 requests and 256 MB; smaller uploads are less likely to break.
MAX_BATCH_BYTES = 50_000_000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60.0
_CLOCK_SKEW = timedelta(minutes=10)

log = logging.getLogger("newsvane")


def submit_batches(
    client: anthropic.Anthropic, ledger: Ledger, requests: Sequence[Request], parameters: Callable[[Request], Any]
) -> None:
    """Send the requests as one or more batches."""
    size = MAX_BATCH_BYTES // max(len(str(parameters(request)).encode()) for request in requests)
    for start in range(0, len(requests), size):
        # The id covers the prompt and model too, so another judge's results can never be taken for these.
        by_id = {fingerprint(str(parameters(request))): request for request in requests[start : start + size]}
        number = ledger.open_batch({custom_id: request.keys for custom_id, request in by_id.items()})
        try:
            # A retry after a lost confirmation would buy the batch twice.
            batch = client.with_options(max_retries=0).messages.batches.create(
                requests=[
                    {"custom_id": custom_id, "params": parameters(request)} for custom_id, request in by_id.items()
                ]
            )
        except anthropic.APIStatusError as error:
            if error.status_code < 500:
                ledger.close_batch(number)
            raise
        ledger.confirm_batch(number, batch.id)


def collect_batches(
    client: anthropic.Anthropic, ledger: Ledger, wait_hours: float
) -> Iterator[tuple[Sequence[str], str, MessageBatchResult]]:
    """Wait for every open batch and yield, for each request, its keys, a receipt and its result."""
    deadline = time.monotonic() + wait_hours * 3600
    for record in ledger.open_batches():
        for batch_id in [record.id] if record.id else _candidates(client, record):
            if not _has_results(client, batch_id, deadline):
                continue
            for line in client.messages.batches.results(batch_id):
                if line.custom_id in record.requests:
                    yield record.requests[line.custom_id], f"{batch_id}/{line.custom_id}", line.result
        ledger.close_batch(record.number)


def _candidates(client: anthropic.Anthropic, record: OpenBatch) -> list[str]:
    """The batches that one sent without a confirmation could be: those as large, and as recent."""
    try:
        batches = client.messages.batches.list()
    except anthropic.NotFoundError:  # a proxy that offers no list must not block every later run
        return []
    recent = takewhile(lambda batch: batch.created_at >= record.sent - _CLOCK_SKEW, batches)
    return [batch.id for batch in recent if sum(batch.request_counts.model_dump().values()) == len(record.requests)]


def _has_results(client: anthropic.Anthropic, batch_id: str, deadline: float) -> bool:
    """Wait for the batch to end. Results are gone after 29 days, or when someone deletes the batch."""
    pause = _FIRST_PAUSE
    try:
        while (batch := client.messages.batches.retrieve(batch_id)).processing_status != "ended":
            if time.monotonic() >= deadline:
                raise Halt(f"batch {batch_id} is still running. Run the same command again to collect it.")
            if pause == _FIRST_PAUSE:
                log.warning(f"Waiting for batch {batch_id}. It is safe to stop: the next run collects it.")
            time.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_PAUSE)
        if batch.results_url and not batch.archived_at:
            return True
    except anthropic.NotFoundError:
        pass
    log.warning(f"The results of batch {batch_id} are no longer available, so its headlines are asked again.")
    return False
