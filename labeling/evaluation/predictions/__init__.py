"""From a method's files to disparities that can be compared with the truth."""
