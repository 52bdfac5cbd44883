"""A model's validation scores in words."""

from semseg_ros.evaluation.tables import class_table, summary_table
from semseg_ros.pipelines.model import Card


def validation_scores(card: Card) -> str:
    """Each class's scores, the classes that have none, and the summary."""
    scored = {name: scores for name, scores in card.class_scores.items() if scores["pixels"]}
    unscored = [name for name in card.class_scores if name not in scored]
    parts = [class_table({"classes": scored})] if scored else []
    if unscored:
        parts.append(f"Not in those frames, and so not scored: {', '.join(unscored)}")
    if len(scored) == 1:
        parts.append("warning: with one class in those frames, the scores say nothing")
    return "\n\n".join([*parts, summary_table(card.validation)])
