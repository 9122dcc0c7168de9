"""The dark theme, and the light one for a laptop in the sun."""

from dataclasses import dataclass

from PyQt5.QtGui import QColor, QPalette
from PyQt5.QtWidgets import QApplication


@dataclass(frozen=True)
class Theme:
    back: str
    card: str
    field: str
    line: str
    text: str
    faint: str
    accent: str
    ok: str
    warning: str
    failure: str
    marker: str

    def colour(self, name: str) -> QColor:
        return QColor(getattr(self, name))


THEMES = {
    "dark": Theme(
        *("#14171c", "#1e232b", "#2a313c", "#39424f", "#e9edf2", "#9ba7b6"),
        *("#5aa9ff", "#4cc885", "#f2b84b", "#ff6b61", "#b99cff"),
    ),
    "light": Theme(
        *("#e9ecf0", "#ffffff", "#f3f5f8", "#bcc5d0", "#0d1219", "#4a5666"),
        *("#0b5fc4", "#12733f", "#946000", "#c21d12", "#6236c4"),
    ),
}
ALARM = "#c21d12"
_current = [THEMES["dark"]]

_STYLE = """
QToolTip {{ color: {text}; background: {field}; border: 1px solid {line}; padding: 4px; }}
*[role="card"] {{ background: {card}; border: 1px solid {line}; border-radius: 8px; }}
*[role="rail"] {{ background: {card}; border-right: 1px solid {line}; }}
QLabel[role="title"] {{ font-size: 22pt; font-weight: 600; }}
QLabel[role="headline"] {{ font-size: 44pt; font-weight: 700; }}
QLabel[role="advice"] {{ font-size: 15pt; }}
QLabel[role="figure"] {{ font-size: 24pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-size: 11pt; font-weight: 600; }}
QLabel[role="faint"] {{ color: {faint}; }}
QPushButton {{ background: {field}; border: 1px solid {line}; border-radius: 6px; padding: 6px 12px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton:checked {{ border: 2px solid {accent}; padding: 5px 11px; }}
QPushButton[role="primary"] {{ background: {accent}; color: {back}; border-color: {accent}; font-weight: 600; }}
QPushButton[role="record"] {{ background: {alarm}; color: white; border: none; font-size: 17pt; font-weight: 700; }}
QPushButton[role="stop"] {{ border: 3px solid {failure}; font-size: 17pt; font-weight: 700; }}
QPushButton:disabled {{ background: {card}; color: {faint}; border: 1px dashed {line}; }}
QToolButton[role="page"] {{ border: none; border-radius: 8px; padding: 4px 0; color: {faint}; }}
QToolButton[role="page"]:hover {{ background: {field}; }}
QToolButton[role="page"]:checked {{ background: {field}; color: {text}; font-weight: 600; }}
QLineEdit {{ background: {field}; border: 1px solid {line}; border-radius: 5px; padding: 5px; }}
QPlainTextEdit[role="table"] {{ font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; }}
QLineEdit:focus {{ border-color: {accent}; }}
QComboBox, QAbstractSpinBox {{ min-height: 26px; }}
QCheckBox::indicator:unchecked, QListWidget::indicator:unchecked {{ border: 1px solid {faint}; border-radius: 2px; }}
QScrollBar:vertical {{ background: transparent; width: 10px; }}
QScrollBar::handle:vertical {{ background: {line}; border-radius: 3px; margin: 2px; min-height: 30px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QScrollArea, QScrollArea > QWidget > QWidget {{ background: transparent; border: none; }}
QListWidget {{ background: {card}; border: none; }}
QListWidget::item {{ padding: 5px 2px; border-radius: 5px; }}
QListWidget::item:hover {{ background: {field}; }}
QListWidget::item:selected {{ background: {line}; color: {text}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {line}; }}
QTabBar::tab {{ padding: 7px 11px; color: {faint}; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {text}; border-color: {accent}; }}
QProgressBar {{ background: {field}; border: none; border-radius: 4px; max-height: 8px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 4px; }}
QSplitter::handle {{ background: transparent; }}
QFrame[role="alarm"] {{ background: {alarm}; }}
QFrame[role="alarm"] QLabel {{ color: white; font-size: 14pt; font-weight: 700; }}
QFrame[role="notice"] {{ background: {field}; border-bottom: 1px solid {line}; }}
"""


def theme() -> Theme:
    return _current[0]


def apply_theme(name: str) -> None:
    _current[0] = chosen = THEMES.get(name, THEMES["dark"])
    roles = {
        "back": ("Window", "HighlightedText"),
        "field": ("Base", "ToolTipBase"),
        "card": ("AlternateBase", "Button"),
        "text": ("WindowText", "Text", "ButtonText", "ToolTipText"),
        "faint": ("PlaceholderText",),
        "accent": ("Highlight", "Link"),
    }
    palette = QPalette(chosen.colour("field"), chosen.colour("back"))
    for colour, names in roles.items():
        for role in (getattr(QPalette.ColorRole, name) for name in names):
            palette.setColor(role, chosen.colour(colour))
            if colour == "text":
                palette.setColor(QPalette.ColorGroup.Disabled, role, chosen.colour("faint"))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if application.styleSheet():
        application.setStyleSheet("")  # replacing a sheet restyles each widget once for every parent it has
    else:
        application.setStyle("Fusion")
        (font := application.font()).setPointSize(10)
        application.setFont(font)
    application.setPalette(palette)
    application.setStyleSheet(_STYLE.format(alarm=ALARM, **vars(chosen)))
