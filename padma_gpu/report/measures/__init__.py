"""The report and the plots of `padma describe`."""
