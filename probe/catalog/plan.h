// Which cases a run takes: ids in the catalogue's order.
#ifndef CUPROBE_CATALOG_PLAN_H
#define CUPROBE_CATALOG_PLAN_H

#include "catalog/catalog.h"

// Every pattern must select something. A whole id may name a size that no sweep has.
bool plan_from_patterns(const Strings *patterns, const Choices *choices, Strings *cases,
                        Error *error);
// The cases that give these measurements again. An id that this catalogue cannot give, with these
// choices, is left out.
void plan_from_ids(const Strings *ids, const Choices *choices, Strings *cases);

#endif
