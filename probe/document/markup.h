// Text that stays text in HTML and XML.
#ifndef CUPROBE_DOCUMENT_MARKUP_H
#define CUPROBE_DOCUMENT_MARKUP_H

#include "base/text.h"

// Safe between tags and in a quoted attribute. What XML forbids becomes a space, and malformed
// UTF-8 becomes U+FFFD; tabs and line ends are kept.
void add_escaped_markup(Text *out, const char *text);
// The escaped text between two pieces of trusted markup.
void add_between_tags(Text *out, const char *opening, const char *text, const char *closing);

#endif
