"""One task for each sensor: it keeps the device connected, follows its clock and hands on its data."""
