from PyQt5.QtWidgets import QDialog

from ui.desktop.window import PAGES


def test_every_page_and_the_keys_fit_a_laptop_under_an_alarm_and_a_notice(operator):
    window = operator.window
    for page in PAGES:
        window.go(page)
    window.shell.alarm.set_off("The left camera has stopped.")
    window.shell.notice.tell("Wrote the report.")
    operator.press("F1")
    operator.wait(lambda: window.findChild(QDialog))
    for each in (window, window.findChild(QDialog)):
        assert each.minimumSizeHint().width() <= 1366 and each.minimumSizeHint().height() <= 680
