// The renderings of a document. Each appends to `out`.
#ifndef CUPROBE_REPORT_RENDER_H
#define CUPROBE_REPORT_RENDER_H

#include "document/document.h"
#include "document/terminal.h"

void render_text(Text *out, const Document *document, const Terminal *terminal);
void render_markdown(Text *out, const Document *document);

void render_html(Text *out, const Document *document);

#endif
