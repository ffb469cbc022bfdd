"""Each view of an experiment as a report. The commands print them and the app exports them."""
