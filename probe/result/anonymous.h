// Takes out of a result what names its machine or its user, so that it can be shared.
#ifndef CUPROBE_RESULT_ANONYMOUS_H
#define CUPROBE_RESULT_ANONYMOUS_H

#include "result/result.h"

void make_anonymous(Result *result);

// A message without folders and UUIDs.
json_t *anonymous_text(const char *text);

#endif
