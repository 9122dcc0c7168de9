"""Text files as people save them."""

import json


def decoded(content: bytes) -> str:
    """UTF-8, or the UTF-16 of PowerShell and Notepad, with plain line ends. Other bytes become U+FFFD."""
    text = content.decode(json.detect_encoding(content), errors="replace")
    # A file that was converted for Windows twice ends its lines in CR CR LF.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
