// Charts in a terminal.
#ifndef CUPROBE_CHART_PLOT_H
#define CUPROBE_CHART_PLOT_H

#include "document/document.h"
#include "document/terminal.h"

// Appends whole lines that fit the terminal: the chart's body, without its title or caption.
// With `ascii`, only the chart's own strings and the units µ and × can be other than ASCII.
void plot_chart(Text *out, const Chart *chart, const Terminal *terminal);

#endif
