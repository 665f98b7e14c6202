#include "probes/probes.h"

#define ADDRESS_OF(variable) &(variable),

const Probe *const catalog[] = {PROBES(ADDRESS_OF) NULL};
