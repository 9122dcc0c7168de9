"""What every report shares: one self-contained HTML file, in which users' text stays text."""

import base64
import io
import warnings

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

_TEMPLATES = Environment(
    loader=PackageLoader("ui.reports", ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
# A name in a script that the plots' font lacks is drawn as boxes. The page's own text shows it.
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def embedded(figure: Figure) -> str:
    """For an image's `src`. A PNG stays small however many points are drawn."""
    figure.savefig(png := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def literal(text: str) -> str:
    """matplotlib reads what lies between two dollar signs as a formula."""
    return text.replace("$", r"\$")
