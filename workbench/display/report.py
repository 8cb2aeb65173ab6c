"""An inspection as a file: CSV, or one HTML page that needs no kernel, script or network."""

from pathlib import Path

from markupsafe import Markup

from workbench.display.case_view import evidence
from workbench.display.rendering import render, stylesheet
from workbench.errors import InputError
from workbench.files import write_text
from workbench.inspection.filters import by_family
from workbench.inspection.inspection import Inspection
from workbench.models import Watch


def export(inspection: Inspection, path: Path, watch: Watch | None = None) -> None:
    if path.suffix.lower() not in (".csv", ".html"):
        raise InputError(f"An export is a .csv or an .html file, which {path.name} is not.")
    indices, sections = inspection.worth_reporting(), []
    is_page = path.suffix.lower() == ".html"
    for done, index in enumerate(indices):
        if watch:
            watch.raise_if_stopped()
            if done % 10 == 0:
                watch.on_notice(f"{done:,} of {len(indices):,}")
        inspection.diagnosis(index)
        inspection.doubts(index)
        if is_page:
            sections.append(_section(inspection, index))
    if not is_page:
        inspection.to_csv(path, indices)
        return
    page = render(
        "inspector_report.html",
        inspection=inspection,
        families=by_family(inspection.count_causes(indices)),
        sections=dict(zip(indices, sections, strict=True)),
        style=Markup(stylesheet("inspector.css")),
    )
    write_text(path, page)


def _section(inspection: Inspection, index: int) -> Markup:
    case = inspection.case(index)
    shown = evidence(inspection, case, interactive=False)
    label = inspection.labels.get(index)
    return Markup(render("inspector_section.html", inspection=inspection, case=case, label=label, evidence=shown))
