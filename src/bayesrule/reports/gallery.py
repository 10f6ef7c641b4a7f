"""The pictures that apply to a model, each with a caption."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup

from bayesrule.base.decider import Decider
from bayesrule.data.errors import collect_notices
from bayesrule.data.types import ColumnLike, TableLike
from bayesrule.reports import plot
from bayesrule.reports.assessment import Assessment
from bayesrule.reports.plot import bars
from bayesrule.reports.plot.graph import Graph, network_of
from bayesrule.reports.plot.outline import Outline, tree_of
from bayesrule.reports.plot.space import Space
from bayesrule.reports.plot.style import inches
from bayesrule.reports.svg import svg
from bayesrule.validation.reasons.explain import overall_importance

_PLOT = 4.1, 3.1
_FEWEST_FOR_CURVES = 30
_MOST_LEAVES = 10
_MOST_VARIABLES = 40


@dataclass(frozen=True)
class Picture:
    """A diagram has a natural `width` in inches, and scrolls rather than shrink far below it."""

    title: str
    caption: str
    markup: Markup
    width: float | None = None


def pictures(assessment: Assessment, X: TableLike, y: ColumnLike, watched: int) -> list[Picture]:
    with collect_notices():  # those about made-up points would only puzzle the reader
        return [
            *_of_features(assessment, X, y),
            *_of_columns(assessment, X),
            *_of_outcomes(assessment, watched),
            *_of_structure(assessment),
        ]


def _plotted(
    title: str, caption: str, draw: Callable[..., object], *data: object, **options: object
) -> Picture:
    return Picture(title, caption, svg(partial(draw, *data, **options), title, _PLOT))


def _of_features(assessment: Assessment, X: TableLike, y: ColumnLike) -> Iterator[Picture]:
    if assessment.runs:
        yield _plotted(
            "Evidence, step by step",
            "Each line is one test. It stops on reaching a shaded band.",
            plot.sequential,
            assessment.runs,
        )
        return
    try:
        yield from _of_space(Space(assessment.model, X, y), assessment.model, X, y)
    except (ValueError, TypeError):
        return  # a scikit-learn model may take raw text or sparse rows, or refuse made-up points


def _of_space(space: Space, *data: object) -> Iterator[Picture]:
    numbers, text = len(space.numbers), len(space.schema.text_columns)
    held = " Text columns are held at their commonest values." * bool(text)
    if text > numbers:
        return
    if numbers > 1:
        caption = "The rule's action in each region, with a sample of each class."
        if space.is_projected:
            caption += (
                f" The {numbers} numeric columns are flattened to two, so a case may get another "
                "action than its region shows."
            )
        yield _plotted("Where each action is taken", caption + held, plot.regions, *data)
        return
    if space.density is not None and not text:
        caption = "How the model thinks each class is spread. The shaded areas are its errors."
        yield _plotted("How the classes overlap", caption, plot.densities, *data)
    caption = "The chance of each class, with the action taken in each stretch."
    yield _plotted("Where each action is taken", caption + held, plot.posteriors, *data)


def _of_columns(assessment: Assessment, X: TableLike) -> Iterator[Picture]:
    if assessment.runs or assessment.outcomes.posteriors is None:
        return
    try:
        sizes = overall_importance(Decider.of(assessment.model), X)
    except (ValueError, TypeError):
        return  # as for the regions
    if len(sizes) > 1:
        caption = "How far each column moves a case's odds, on average (its Shapley values)."
        caption += f" These are the first {bars.MOST_BARS} of {len(sizes):,}." * (
            len(sizes) > bars.MOST_BARS
        )
        yield _plotted("Which columns matter", caption, bars.importance, sizes)


def _of_outcomes(assessment: Assessment, watched: int) -> Iterator[Picture]:
    outcomes, classes = assessment.outcomes, assessment.outcomes.loss.classes
    if outcomes.posteriors is None or len(outcomes.truth) < _FEWEST_FOR_CURVES:
        return
    is_pair = len(classes) == 2
    has_both = is_pair and len(set(outcomes.truth.tolist())) == 2
    is_free = outcomes.assignment is None  # the rivals in two pictures keep no limits on places
    if has_both:
        yield _plotted(
            "Finds against false alarms",
            "A lower threshold finds more cases and raises more false alarms (the ROC curve). "
            "The top left corner is perfect.",
            plot.roc,
            outcomes,
            null_class=classes[1 - watched],
        )
        yield _plotted(
            "Is acting on it worth while?",
            "The decision curve. A threshold of 20% accepts four false alarms for one find. The "
            "model is of use where it is above both other lines.",
            plot.net_benefit,
            outcomes,
            label=classes[watched],
        )
    if has_both and is_free:
        yield _plotted(
            "If the mix of cases changes",
            "The gap between the rule's line and the curve is what setting it anew could save. "
            "The minimax rule costs the same for every mix.",
            plot.risk,
            outcomes,
            label=classes[watched],
        )
    if is_free:
        yield _plotted(
            "Setting hard cases aside",
            "How the errors fall as more of the doubtful cases are passed on, not decided.",
            plot.reject,
            outcomes,
        )
    yield _plotted(
        "Can the probabilities be trusted?",
        "Points on the diagonal mean that they can. The bars are 95% intervals.",
        plot.calibration,
        outcomes,
        label=classes[watched] if is_pair else None,
    )


def _of_structure(assessment: Assessment) -> Iterator[Picture]:
    def drawn(title: str, caption: str, diagram: Outline | Graph) -> Picture:
        size = inches(*diagram.size)
        return Picture(title, caption, svg(diagram.draw, title, size), size[0])

    if tree_of(assessment.model) is not None and not assessment.runs:
        caption = "From the top, follow the test that holds for a case until it reaches an action."
        yield drawn("The tree", caption, Outline(assessment.model, _MOST_LEAVES, counts=False))
    if (found := network_of(assessment.model)) and len(found[0].nodes) <= _MOST_VARIABLES:
        caption = "An arrow points to a variable that depends on its source. The class is framed."
        yield drawn("The network", caption, Graph(assessment.model))
