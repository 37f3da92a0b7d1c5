"""`report.html` of a description."""

from padma_gpu.report.description import sketches
from padma_gpu.report.description.contents import Description
from padma_gpu.report.names import Names
from padma_gpu.report.rendering import render


def description_page(description: Description) -> bytes:
    texts = [doubt.name for doubt in description.doubts]
    for row in description.timelines:
        texts += [row.name, row.person, *row.levels]
    plotted = description.plotted
    for comparison in plotted.comparisons:
        texts += [comparison.column, *comparison.levels]
    names = Names([*texts, *plotted.course.levels, *plotted.course.measures])
    return render("description.html", **vars(description), sketches=sketches, names=names)
