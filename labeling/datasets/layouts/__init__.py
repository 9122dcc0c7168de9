"""Each layout in one module: how it is recognised, where its files lie and how they are written."""
