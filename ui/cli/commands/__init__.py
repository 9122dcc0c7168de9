"""One module for each group of commands. Heavy imports wait inside the functions, so help is quick."""
