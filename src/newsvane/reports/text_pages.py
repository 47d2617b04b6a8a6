"""The pages of the lexicon and topic studies."""

from typing import Any

from newsvane.reports import text_charts
from newsvane.reports.pages import render_page
from newsvane.reports.text_summaries import about_bare_dates, finding, points, tie_sentence
from newsvane.studies.text.scoring import MIN_RECALL
from newsvane.studies.text.study import STRONGEST, LexiconResults, TopicResults
from newsvane.studies.text.topics import Topics


def lexicon_page(results: LexiconResults) -> str:
    return render_page(
        "lexicon.html",
        study=results,
        finding=finding(results),
        about_bare_dates=about_bare_dates(results),
        points=points,
        min_recall=MIN_RECALL,
        strongest=results.entries.head(STRONGEST).to_dicts(),
        edge_chart=text_charts.edge_chart(results.scorers),
        entries_chart=text_charts.entries_chart(results.entries),
        monthly_chart=text_charts.monthly_chart(results.monthly),
        **(_topic_parts(results.topics) if results.topics else {}),
    )


def topics_page(results: TopicResults) -> str:
    return render_page("topics.html", study=results, **_topic_parts(results.topics))


def _topic_parts(topics: Topics) -> dict[str, Any]:
    return {
        "tie_sentence": tie_sentence(topics),
        "sweep_chart": text_charts.sweep_chart(topics),
        "shares_chart": text_charts.shares_chart(topics),
    }
