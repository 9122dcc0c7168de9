"""The manual says what the code does."""

import re
import shlex
import shutil
from contextlib import chdir

import pytest
import typer

from docs import reference
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = dict(reference.commands())
FIXTURES = ROOT / "tests/fixtures/version-1"


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_in_step(name):
    assert read(reference.DOCS / name) == reference.page(name), "run `make docs`"


def test_each_command_has_its_results_and_their_keys_exist():
    table = read(reference.DOCS / "commands.md").partition("## Results")[2].partition(reference.MARK)[0]
    rows = re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", table, re.MULTILINE)
    assert {name for names, _ in rows for name in re.findall(r"`(.*?)`", names)} == COMMANDS.keys() - {"gui"}
    code = "".join(
        read(path) for top in ("calibration", "rig", "labeling", "ui") for path in (ROOT / top).rglob("*.py")
    )
    named = set(re.findall(r'(?:"|^    )(\w+)[":]', code, re.MULTILINE))
    assert {key for _, keys in rows for key in re.findall(r"`(.*?)`", keys)} <= named


def command_lines(text):
    """With whether each is a whole line to type, and not a mention in a sentence."""
    text = text.partition(reference.MARK)[0].replace("\\\n", " ")
    for line in re.findall(r"^(?:#? {4,}|\$ | {4}\$ )(stereorig(?: .*)?)$", text, re.MULTILINE):
        yield line, True
    for block in re.findall(r"^```(?:sh|bash)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        yield from ((line, True) for line in re.findall(r"^stereorig(?: .*)?$", block, re.MULTILINE))
    for mention in re.findall(r"`(stereorig [^`]+)`", text):
        yield mention, False


def fault_in(line, whole):
    words = shlex.split(re.sub(r"\\?\|[\w.|\\-]+|[\[\]]", "", line), comments=True)[1:]
    words = words[: next((at for at, word in enumerate(words) if word in ("|", ">", "&", "&&")), None)]
    if words[:1] in ([], ["--help"], ["COMMAND"]) or any(
        name.startswith(" ".join(words) + " ") for name in COMMANDS
    ):
        return None
    name = next((each for each in (" ".join(words[:2]), words[0]) if each in COMMANDS), None)
    if name is None:
        return "no such command"
    try:
        COMMANDS[name].make_context(name, [word for word in words[len(name.split()) :] if word != "--help"])
    except typer.TyperException as error:
        message = error.format_message()
        left_out = message.startswith("Missing") or "requires an argument" in message
        if not (left_out and not whole) and not re.search(r"'[A-Z]+' is not", message):
            return message
    return None


def test_every_command_line_parses():
    for wrong in ("info", "info a --jsn", "label dive a b", "export a b --format bag"):
        assert fault_in(f"stereorig {wrong}", whole=True)
    lines = [
        (page.name, *each)
        for page in [*PAGES, *ROOT.glob("examples/*.toml")]
        for each in command_lines(read(page))
    ]
    assert len(lines) > 80
    assert not [(page, line, fault) for page, line, whole in lines if (fault := fault_in(line, whole))]


def test_every_link_resolves():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", read(path), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!\w+://)([^)#\s]*)#?([^)\s]*)\)", read(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, file, anchor))
    assert not broken


def test_the_python_examples_run(tmp_path, data):
    shutil.copytree(FIXTURES / "standard", tmp_path / "drive")
    shutil.copytree(FIXTURES / "scenes", tmp_path / "dataset")
    for photograph in data.glob("boards/opencv-stereo/*0[1-7].jpg"):
        shutil.copy(photograph, tmp_path)
    examples = re.findall(
        r"^```python\n(.*?)^```", read(reference.DOCS / "python.md"), re.MULTILINE | re.DOTALL
    )
    with chdir(tmp_path):
        exec(
            "\n".join(each for each in examples if "stereorig.record(" not in each), {}
        )  # that takes real time
    assert (tmp_path / "cameras.json").exists()
