// Facts about a machine or a run, kept as JSON and reached by a dotted path: "gpu.link.width".
// A fact that is missing, null or of another type is unknown.
#ifndef CUPROBE_BASE_FACTS_H
#define CUPROBE_BASE_FACTS_H

#include "base/json.h"

// Borrowed; NULL if unknown.
json_t *fact(const json_t *facts, const char *path);
const char *fact_text(const json_t *facts, const char *path);
const char *fact_text_or(const json_t *facts, const char *path, const char *if_unknown);
// NaN if unknown, so that every comparison with it is false.
double fact_number(const json_t *facts, const char *path);
// 0 if unknown or negative.
uint64_t fact_count(const json_t *facts, const char *path);
bool fact_is_true(const json_t *facts, const char *path);
bool fact_is_false(const json_t *facts, const char *path);
// For a person: "yes", "80 GiB", "a, b", "unknown".
Phrase fact_shown(const json_t *facts, const char *path);
// The same, with a text of any length. The caller frees it.
char *fact_in_full(const json_t *facts, const char *path);
// Adds the path of every fact beneath `facts` that `paths` lacks.
void facts_list(const json_t *facts, Strings *paths);

// Takes over `value`; NULL means unknown. Makes the objects on the way.
void fact_set(json_t *facts, const char *path, json_t *value);

#endif
