"""All that a report says, as numbers, tables and sentences. It draws and writes nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness.records import EarlierRuns, Record
from harness.report.stats.across import AcrossProblems, AcrossTasks
from harness.report.stats.analysis import Analysis
from harness.report.stats.comparisons import Comparison
from harness.report.stats.methods import label_methods, name_methods
from harness.report.stats.problems import ProblemRuns
from harness.report.stats.swept import SweptSetting, swept_settings
from harness.report.text import across_verdict, forecast_verdict, optimizer_verdict, prose
from harness.report.text.advice import predict_command, recommendation
from harness.report.text.answer import short_answer
from harness.report.text.forecast_tables import comparison_tables, ranks_table, series_tests_tables
from harness.report.text.optimizer_tables import across_tables, efficiency_table, problem_tables
from harness.report.text.papers import paper_tables
from harness.report.text.tables import ResultTable
from harness.report.text.wording import counted, troubles
from harness.runs.study import Study

Subject = Comparison | ProblemRuns | AcrossProblems | AcrossTasks | SweptSetting
_LONGEST_FILE_NAME = 40  # of the part that names a task


@dataclass(frozen=True)
class Section:
    question: Literal["optimizes", "forecasts", "earlier"]
    title: str
    prefix: str  # of its files' names
    subject: Subject
    verdict: list[str]  # the first line is an answer by itself
    tables: list[ResultTable]
    paragraph: str = ""  # on the methods, for a paper


@dataclass(frozen=True)
class Findings:
    summary: str
    answer: list[str]  # for the first screen
    command: str  # that forecasts with the recommended method; empty if there is none
    verdict: list[str]  # for the terminal: the answer, a few more lines, and the command
    sections: list[Section]
    labels: dict[str, str]  # of each run's method
    tables: list[ResultTable]  # of the whole study
    troubles: list[str]
    settings: dict[str, str]
    commands: list[str]  # that repeat the study


def analyse(
    study: Study, records: list[Record], metric: str, earlier: Sequence[EarlierRuns] = ()
) -> Findings:
    """Answer both questions for a study.

    Args:
        study: Where the runs' forecasts are stored.
        records: Its current runs.
        metric: The test score that the verdict on forecasts rests on.
        earlier: Runs on earlier versions of a series or the code. Each group is judged by itself.
    """
    analysis = Analysis(records, metric, study.runs)
    sections = _sections(analysis)
    for number, group in enumerate(earlier, start=1):
        sections += _earlier_sections(group, f"earlier-{number}-", metric, study)
    answer, verdict = short_answer(analysis)
    command = ""
    if advised := [each for each in analysis.comparisons if not (each.unequal_cost or each.suite)]:
        answer = [*answer, recommendation(advised)]
        verdict.append(answer[-1])
        if ensemble := next((each.ensemble for each in advised if each.ensemble), None):
            examples = [comparison.example for comparison in analysis.comparisons]
            command = predict_command(study, ensemble.members[0], examples)
            verdict.append(f"  {command}")
    tasks = len({comparison.key for comparison in analysis.comparisons})
    summary = [counted(len(records), "run"), counted(tasks, "task"), troubles(records)]
    if earlier:
        summary.append(counted(sum(len(group.records) for group in earlier), "earlier run"))
    return Findings(
        " · ".join(filter(None, summary)),
        answer,
        command,
        verdict,
        sections,
        label_methods(records),
        [efficiency_table(analysis.problems)] if analysis.problems else [],
        _troubles(records),
        prose.shared_settings(records),
        prose.commands(records),
    )


def _sections(analysis: Analysis) -> list[Section]:
    """What spans the most comes first, and the optimizers before the forecasts where they met."""
    problems = _problem_sections(analysis)
    leading = _across_problem_sections(analysis)
    if not leading:
        contested = [problem.is_contested for problem in analysis.problems]
        leading = [section for section, met in zip(problems, contested, strict=True) if met]
        problems = [section for section, met in zip(problems, contested, strict=True) if not met]
    swept = [
        Section(
            "forecasts",
            each.title,
            f"swept-{number}-{_file_name(each.key)}-",
            each,
            [across_verdict.on_swept(each)],
            [],
        )
        for number, each in enumerate(swept_settings(analysis.comparisons), start=1)
    ]
    overview = swept + _across_task_sections(analysis)
    if any(problem.suite for problem in analysis.problems):
        return leading + problems + overview + _comparison_sections(analysis)
    return leading + overview + _comparison_sections(analysis) + problems


def _across_problem_sections(analysis: Analysis) -> list[Section]:
    sections = []
    for number, across in enumerate(analysis.across_problems, start=1):
        classes = analysis.classes_of(across)
        verdict = [across_verdict.optimizer_headline(across)]
        if classes:
            verdict.append(across_verdict.leaders_by_class(across, classes))
        sections.append(
            Section(
                "optimizes",
                across.title if across.kind else f"Across {across.title}",
                f"problems-{number}-{_file_name(across.kind)}-" if number > 1 else "problems-",
                across,
                verdict + across_verdict.optimizer_details(across),
                across_tables(across, classes),
                "" if across.kind else prose.across_problems_paragraph(across),
            )
        )
    return sections


def _problem_sections(analysis: Analysis) -> list[Section]:
    sections = []
    for number, (problem, races) in enumerate(analysis.races.items(), start=1):
        prefix = f"problem-{number}-{_file_name(problem.title)}-"
        verdict = [
            optimizer_verdict.headline(problem, races),
            *optimizer_verdict.other_races(problem, races),
            *optimizer_verdict.details(problem, races),
            *optimizer_verdict.on_bounds(problem),
        ]
        sections.append(
            Section(
                "optimizes",
                problem.title,
                prefix if len(analysis.problems) > 1 else "problem-",
                problem,
                verdict,
                problem_tables(problem, races),
                prose.problem_paragraph(problem) if races and not problem.suite else "",
            )
        )
    return sections


def _across_task_sections(analysis: Analysis) -> list[Section]:
    return [
        Section(
            "forecasts",
            f"Across {across.title}",
            f"across-{number}-" if len(analysis.across_tasks) > 1 else "across-",
            across,
            [across_verdict.forecast_headline(across), *across_verdict.forecast_details(across)],
            [
                ranks_table(across.ranking, across.title, across.noun),
                *series_tests_tables(across.ranking, across.title),
            ],
        )
        for number, across in enumerate(analysis.across_tasks, start=1)
    ]


def _comparison_sections(analysis: Analysis) -> list[Section]:
    sections, are_several = [], len(analysis.standings) > 1
    for number, standing in enumerate(analysis.standings, start=1):
        comparison = standing.comparison
        verdict = [
            forecast_verdict.headline(standing),
            *forecast_verdict.warnings(comparison),
            *forecast_verdict.details(standing, analysis.read),
        ]
        if are_several and comparison.ensemble and not comparison.unequal_cost:
            verdict.append(recommendation([comparison]))
        sections.append(
            Section(
                "forecasts",
                comparison.title,
                f"{number}-{_file_name(comparison.task)}-" if are_several else "",
                comparison,
                verdict,
                paper_tables(comparison) + comparison_tables(standing),
                "" if comparison.suite else prose.methods_paragraph(standing),
            )
        )
    return sections


def _earlier_sections(group: EarlierRuns, prefix: str, metric: str, study: Study) -> list[Section]:
    analysis = Analysis(group.records + group.baselines, metric, study.runs, recommend=False)
    note = (
        f"These runs are on {group.reason}, so they meet no current run. To bring them up to "
        f"date: {' && '.join(group.commands)}"
    )
    sections = [
        replace(
            section,
            question="earlier",
            title=f"{section.title} ({group.reason})",
            prefix=prefix + section.prefix,
            tables=[replace(t, scope=f"{t.scope}, on {group.reason}") for t in section.tables],
        )
        for section in _sections(analysis)
        if not isinstance(section.subject, ProblemRuns) or section.subject.is_contested
    ]
    return [replace(sections[0], verdict=[*sections[0].verdict, note]), *sections[1:]]


def _troubles(records: list[Record]) -> list[str]:
    if not (troubled := [run for run in records if run.status != "ok"]):
        return []
    names = name_methods(records)
    counts = Counter((run.data, names[run.run].full, run.status, run.note) for run in troubled)
    return [
        f"{data}, {method}: {count:,} {status}. {note}".strip()
        for (data, method, status, note), count in counts.most_common()
    ]


def _file_name(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_")[:_LONGEST_FILE_NAME] or "task"
