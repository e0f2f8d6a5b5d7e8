"""The job of `rh`."""

from gramprobe.api.rh import GridOrder
from gramprobe.errors import UserError
from gramprobe.models.loading import load_encoder
from gramprobe.reporting.page import write_report
from gramprobe.results.query import load_results
from gramprobe.results.result import Result, stored_result
from gramprobe.storage.manifest import sole_writer
from gramprobe.syntax.encoder_features import layer_count
from lightning_app.rh.ablation import Ablation
from lightning_app.rh.grid import run_grid
from lightning_app.training.building import build
from lightning_app.training.stored_reading import as_begun_in


def run(order: GridOrder) -> Result:
    """Run the grid's cells, and write the report."""
    out, recipe = order.out, as_begun_in(order.recipe, order.out)
    cells = [Ablation(name, None, out, recipe) for name in order.sources]
    cells += [Ablation("bert", layer, out, recipe) for layer in _swept_layers(order)]
    run_grid(cells, order.devices, order.notes)
    with sole_writer(out):
        report = write_report(results := load_results([out]), out)
    return stored_result(out, {"out": str(out), "report": str(report), **results.for_json()})


def _swept_layers(order: GridOrder) -> list[int]:
    """List the layers to sweep, and refuse one that the encoder lacks."""
    if order.layers is None:
        return []
    data = build("fit", order.recipe.changed({"data.sources": "bert"})).datamodule
    count = layer_count(load_encoder(data.model, "cpu"))
    if not set(order.layers) <= set(range(count)):
        raise UserError(f"--layers: the encoder has layers 0 to {count - 1}.")
    return sorted(set(order.layers or range(count)))
