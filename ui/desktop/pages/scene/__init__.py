"""The editor of a labelled scene."""
