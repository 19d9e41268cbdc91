"""Which figures each kind of section gets. The first is the one that says the most."""

from harness.report.figures.charts import Figure, drawn
from harness.report.figures.colours import Looks
from harness.report.figures.forecasts import Detail, Predictions, draw_forecasts
from harness.report.figures.progress import draw_problem, draw_targets
from harness.report.figures.rankings import draw_ranks
from harness.report.figures.scores import draw_scores
from harness.report.figures.trends import draw_folds, draw_swept
from harness.report.findings import Subject
from harness.report.stats.across import AcrossProblems
from harness.report.stats.comparisons import Comparison
from harness.report.stats.problems import ProblemRuns
from harness.report.stats.swept import SweptSetting


def labels_of(subject: Subject) -> list[str]:
    """The methods or optimizers that a section names."""
    match subject:
        case Comparison():
            return [method.label for method in subject.methods]
        case ProblemRuns():
            return [optimizer.label for optimizer in subject.optimizers]
        case SweptSetting():
            return list(subject.lines)
    return list(subject.ranking.mean_ranks)


def draw(subject: Subject, looks: Looks, predictions: Predictions, detail: Detail) -> list[Figure]:
    match subject:
        case Comparison():
            scores = draw_scores(subject, looks) + drawn([draw_folds(subject, looks)])
            return scores + draw_forecasts(subject, looks, predictions, detail)
        case ProblemRuns():
            return draw_problem(subject, looks)
        case SweptSetting():
            return drawn([draw_swept(subject, looks)])
        case AcrossProblems():
            targets = draw_targets(subject.problems, labels_of(subject), looks)
            ranks = draw_ranks(subject.ranking, looks)
            return drawn([ranks, targets] if subject.ranking.series > 1 else [targets, ranks])
    return drawn([draw_ranks(subject.ranking, looks)])
