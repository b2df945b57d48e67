"""The train stage: a model for each recipe and each saved model of a plan."""

from collections.abc import Iterator
from pathlib import Path

from melodyfw.files.locations import without_folders
from melodyfw.runs.model import Model, fit_model
from melodyfw.runs.model_storage import stored_model
from melodyfw.runs.resolve import Plan


def train_models(plan: Plan, resumed: Path | None) -> Iterator[Model]:
    """One at a time. A model that is stored in the folder `resumed` is not trained again."""
    request = plan.request
    if not request:
        return
    assert plan.corpus is not None and plan.split

    def stored(label: str) -> Model | None:
        return stored_model(resumed, label, plan.setup.registry) if resumed else None

    for recipe in plan.recipes:
        yield stored(recipe.label) or fit_model(
            recipe, plan.corpus, plan.split, plan.corpus_name, request.key, request.meter
        )
    for model in plan.saved_models:
        yield stored(model.recipe.label) or _with_corpus_named(model.suited_to(request), plan)


def _with_corpus_named(model: Model, plan: Plan) -> Model:
    if model.corpus_name == without_folders(plan.corpus_name):
        return model
    return model.with_remark(f"from {model.corpus_name}, not the corpus above")
