// The patterns by which users and rules select ids.
#ifndef CUPROBE_RESULT_MATCH_H
#define CUPROBE_RESULT_MATCH_H

#include "result/id.h"

// A pattern is "all", "overview", a family, a probe's name or a glob, followed by any /key=value
// that the id must have, in any order; or it is a glob over the whole id. A slash at the end allows
// no further parameters.
bool id_matches(const char *id, const char *pattern);
// True as well when there is no pattern.
bool id_matches_any(const char *id, const Strings *patterns);

#endif
