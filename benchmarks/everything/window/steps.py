"""Ways to begin an action, which the sittings share."""

import shutil
from functools import partial
from pathlib import Path


def click(text, answer=None):
    """On the page that the row before left."""
    return lambda desk: desk.clicking(text, answer)


def opening(name):
    return lambda desk: partial(desk.window.open_path, desk.given / name)


def going(page):
    return lambda desk: (desk.replay(), partial(desk.window.go, page))[1]


def on_page(page, text, answer=None):
    """With the input's recording open."""
    return lambda desk: (desk.replay(then=page), desk.clicking(text, answer))[1]


def after(earlier, action, unless=lambda desk: False):
    def prepare(desk):
        if not unless(desk):
            desk.step(earlier(desk))
        return action(desk)

    return prepare


def until(action, condition):
    """For what another process does."""

    def prepare(desk):
        begin = action(desk)
        return lambda: (begin(), desk.wait(lambda: condition(desk.window)))

    return prepare


def opening_a_copy(name):
    return lambda desk: partial(desk.window.open_path, shutil.copytree(desk.given / name, Path(name)))


def in_dataset(action):
    return after(opening_a_copy("dataset"), action, lambda desk: Path("dataset").exists())
