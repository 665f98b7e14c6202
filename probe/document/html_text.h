// Prose and tables in the page.
#ifndef CUPROBE_DOCUMENT_HTML_TEXT_H
#define CUPROBE_DOCUMENT_HTML_TEXT_H

#include "document/document.h"

// Escaped text in which a span in backticks is code.
void html_prose(Text *out, const char *text);
const char *html_tone_class(Tone tone);
void html_table(Text *out, const Table *table);
void html_folded_table(Text *out, const char *summary, const Table *table);

#endif
