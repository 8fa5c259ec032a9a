"""Put the template, the style, the scripts, the chart library and the contents together in one file."""

import base64
import hashlib
from importlib import resources
from types import ModuleType
from typing import Any

from fastes.base.arguments import FilePath
from fastes.base.display import counted
from fastes.base.extras import extra
from fastes.files.writing import atomic
from fastes.report.page.contents import contents_of
from fastes.results.forecast import Forecast

MOST_BYTES = 9_500_000
MARGIN = 200_000  # For the template, the notes and the names of columns.
SCRIPTS = "report", "elements", "formats", "chart", "cards", "tables", "exceptions", "effects", "search", "page"


def require_libraries() -> tuple[ModuleType, ModuleType]:
    """Call it before long work: it raises if `write_page` would lack a library."""
    return extra("bokeh.resources", "report", "The HTML report"), extra("jinja2", "report", "The HTML report")


def write_page(result: Forecast, path: FilePath, previous: Any = None) -> None:
    """Save a forecast as a page to browse. `previous` is as in `Forecast.exceptions`."""
    bokeh, jinja = require_libraries()
    library = "\n".join(bokeh.Resources("inline", components=["bokeh", "bokeh-api"], log_level="warn").js_raw)
    script, style = "\n".join(_asset(f"{name}.js") for name in SCRIPTS), _asset("page.css")
    contents = contents_of(result, previous, room=MOST_BYTES - MARGIN - len((library + script + style).encode()))

    environment = jinja.Environment(autoescape=True, undefined=jinja.StrictUndefined)
    page = environment.from_string(_asset("page.html")).render(
        title=f"Forecast of {counted(len(result.panel), 'series')}",
        contents=contents,
        library=library,
        script=script,
        style=style,
        digests=[_digest(library), _digest(script)],
    )
    with atomic(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


def _digest(script: str) -> str:
    """By this the page's Content-Security-Policy knows the only scripts that may run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
