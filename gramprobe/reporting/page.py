"""Put the parts together, and save each one by itself as well."""

import base64
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.backends.backend_agg import FigureCanvasAgg

from gramprobe.collector import uncollected
from gramprobe.errors import UserError
from gramprobe.reporting import probe_figures, probe_tables
from gramprobe.reporting.causal import causal_figures, causal_tables
from gramprobe.reporting.corpus import arm_cautions, brief_examples, corpus_tables
from gramprobe.reporting.dose import dose_curves, dose_parts
from gramprobe.reporting.drawing import STYLE
from gramprobe.reporting.effect_figures import further_figures, opening_figure, seed_figures
from gramprobe.reporting.effect_tables import leak_table, verdict_tables
from gramprobe.reporting.fonts import fonts_for
from gramprobe.reporting.induction import (
    induction_figures,
    induction_tables,
)
from gramprobe.reporting.learning import loss_curves, measure_curves
from gramprobe.reporting.methods import methods_of
from gramprobe.reporting.parts import SYNTHETIC_NOTE, Figure, Marked, Shaded, Table, to_latex
from gramprobe.reporting.rh import rh_figures, rh_tables
from gramprobe.reporting.scores import fill_mask_table, final_scores
from gramprobe.reporting.suites import suite_parts
from gramprobe.reporting.surprisal import surprisal_parts
from gramprobe.reporting.trace import trace_opening, trace_parts
from gramprobe.reporting.verdict import answer, question, remarks
from gramprobe.storage.atomic import whole_file, write_text
from gramprobe.storage.query import Results
from gramprobe.storage.tables import write_table
from gramprobe.storage.verdict_file import judged, write_verdict

_DPI = 170
_FILE_LINK = re.compile(r'href="((?:figures|tables)/\w+\.\w+|methods\.txt|references\.bib)"')
_INTERVAL = re.compile(r"[-+\d.,%]+ \[[-+\d.,% ]+\]( \*)?|-[\d,]+\.\d+")


def write_report(results: Results, folder: Path) -> Path:
    """Write the page, its figures and tables, and any verdict and methods. Return its path."""
    with matplotlib.rc_context(STYLE), fonts_for(_drawn_text(results)), uncollected():
        opening = [_saved(part, folder, results.synthetic) for part in _opening(results)]
        sections = {
            title: [_saved(part, folder, results.synthetic) for part in parts if _has_content(part)]
            for title, parts in _sections(results).items()
        }
    if not any(sections.values()):
        raise UserError("These results hold nothing that the report can show.")
    methods = methods_of(results)
    templates = Environment(
        loader=PackageLoader("gramprobe.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["marked"] = lambda cell: isinstance(cell, Marked)
    templates.tests["shaded"] = lambda cell: isinstance(cell, Shaded)
    page = templates.get_template("report.html").render(
        synthetic=results.synthetic and SYNTHETIC_NOTE,
        opening=opening,
        cautions=arm_cautions(results),
        methods=methods,
        question=question(results),
        answer=list(answer(results)),
        sections={title: parts for title, parts in sections.items() if parts},
        results=results,
    )
    if judged(results.rows):
        write_verdict(folder, results.rows)
    if methods:
        write_text(folder / "methods.txt", str(methods))
        write_text(folder / "references.bib", methods.bibtex)
    _remove_outdated(folder, page)
    write_text(folder / "report.html", page)
    return folder / "report.html"


def _remove_outdated(folder: Path, page: str) -> None:
    """Delete the files to which the folder's last page links, and the new one doesn't."""
    if (last := folder / "report.html").is_file():
        links = set(_FILE_LINK.findall(last.read_text("utf-8", "replace")))
        for link in links - set(_FILE_LINK.findall(page)):
            (folder / link).unlink(missing_ok=True)


def _opening(results: Results) -> Iterator[Figure | Table]:
    """Give the first screen's plot and its examples."""
    return chain(opening_figure(results), trace_opening(results), brief_examples(results))


def _sections(results: Results) -> dict[str, Iterator[Figure | Table | str]]:
    """List the sections that fold. Each gives nothing for results that aren't its own."""
    return {
        "Every comparison and run": chain(
            remarks(results),
            verdict_tables(results),
            further_figures(results),
            seed_figures(results),
            leak_table(results),
        ),
        "Doses and arms": chain(dose_curves(results), dose_parts(results)),
        "The ranking": trace_parts(results),
        "Learning": chain(measure_curves(results), loss_curves(results)),
        "The training texts": corpus_tables(results),
        "Final scores": chain(final_scores(results), fill_mask_table(results)),
        "Suites": suite_parts(results),
        "Surprisal": surprisal_parts(results),
        "Probes": _probes(results),
        "Neurons": _neurons(results),
        "What the models use": chain(causal_figures(results), causal_tables(results)),
        "Syntax": chain(rh_figures(results), rh_tables(results)),
        "Induced trees": chain(induction_tables(results), induction_figures(results)),
    }


def _probes(results: Results) -> Iterator[Figure | Table]:
    """Give the parts about the probes' accuracy."""
    if results.probe_tasks:
        yield from (probe_figures.accuracy(results), probe_tables.accuracy(results))
        yield probe_tables.differences(results)
        yield from (probe_figures.control(results), probe_tables.control(results))
        yield from probe_figures.over_training(results)


def _neurons(results: Results) -> Iterator[Figure | Table]:
    """Give the parts about their top neurons."""
    if results.probe_tasks:
        yield from (probe_tables.subsets(results), probe_tables.sizes(results))
        yield from (probe_figures.overlap(results), probe_tables.overlaps(results))
        yield from (probe_figures.top_by_layer(results), probe_figures.accuracy_by_layer(results))
        yield probe_tables.layers(results)


def _has_content(part: Figure | Table | str) -> bool:
    """Tell whether a part is anything but an empty table."""
    return not isinstance(part, Table) or bool(part.rows)


def _typeset(cell: str | Marked | Shaded) -> str | Marked | Shaded:
    """Give an interval or a number true minus signs, which a spreadsheet won't take for a formula."""
    if isinstance(cell, str) and _INTERVAL.fullmatch(cell):
        return cell.replace("-", "−").replace("+", "")
    return cell


def _lay_out(drawing: Any) -> None:
    """Place a figure's parts for good. While it has a layout engine, each saving draws it twice."""
    drawing.set_dpi(_DPI)
    FigureCanvasAgg(drawing)
    drawing.get_layout_engine().execute(drawing)
    drawing.set_layout_engine(None)


def _drawn_text(results: Results) -> str:
    """Join the user's words that figures may show."""
    rows = (row for row in results.rows if row["task"] not in ("about", "fill_mask"))
    return "".join({cell for row in rows for cell in row.values() if isinstance(cell, str)})


def _saved(part: Figure | Table | str, folder: Path, synthetic: bool) -> dict[str, Any]:
    """Save a part's files. Each one says by itself if it is synthetic, since it may travel alone."""
    if isinstance(part, str):
        return {"part": part, "image": None}
    if isinstance(part, Table):
        part = replace(part, rows=[list(map(_typeset, row)) for row in part.rows])
        mark = ["synthetic"] if synthetic else []
        rows = ([*map(str, row), *mark] for row in part.rows)
        write_table(
            folder / "tables" / f"{part.name}.csv", [*part.header, *["data"][: len(mark)]], rows
        )
        titled = replace(part, title=f"{part.title}, on synthetic data") if synthetic else part
        write_text(folder / "tables" / f"{part.name}.tex", to_latex(titled))
        return {"part": part, "image": None}
    if synthetic:
        part.drawing.suptitle("synthetic data", x=0.99, ha="right", size="small", color="#666666")
    pdf, png = (folder / "figures" / f"{part.name}.{kind}" for kind in ("pdf", "png"))
    _lay_out(part.drawing)
    with whole_file(png) as scratch:
        part.drawing.savefig(scratch, format="png", dpi=_DPI)
    with whole_file(pdf) as scratch:
        part.drawing.savefig(scratch, format="pdf", metadata={"CreationDate": None})
    width = round(part.drawing.get_figwidth() * 115)
    return {"part": part, "image": base64.b64encode(png.read_bytes()).decode(), "width": width}
