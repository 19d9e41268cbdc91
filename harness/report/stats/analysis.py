"""All the numbers on a set of runs that may be compared with one another."""

from harness.records import Record
from harness.report.stats.across import AcrossProblems, across_problems, across_tasks
from harness.report.stats.comparisons import compare
from harness.report.stats.criterion import Criterion
from harness.report.stats.duels import judge
from harness.report.stats.ensembles import with_ensembles
from harness.report.stats.problems import find_problems
from harness.report.stats.races import run_races
from harness.runs.store import RunStore


class Analysis:
    def __init__(
        self, records: list[Record], metric: str, store: RunStore, *, recommend: bool = True
    ) -> None:
        self.read = store.predictions
        comparisons = compare(records, Criterion(metric), self.read)
        if recommend:
            comparisons = with_ensembles(comparisons, store)
        self.standings = [judge(comparison, self.read) for comparison in comparisons]
        self.comparisons = [standing.comparison for standing in self.standings]
        self.across_tasks = across_tasks(self.standings)
        self.problems = find_problems(records)
        self.races = {problem: run_races(problem) for problem in self.problems}
        self.across_problems = across_problems(self.problems)

    def classes_of(self, whole: AcrossProblems) -> list[AcrossProblems]:
        """The results for each class of a suite; none if `whole` is itself a class."""
        members = set() if whole.kind else set(whole.problems)
        return [each for each in self.across_problems if each.kind and each.problems[0] in members]
