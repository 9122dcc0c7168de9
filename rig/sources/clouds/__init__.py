"""Point clouds in other tools' formats, read into scans."""
