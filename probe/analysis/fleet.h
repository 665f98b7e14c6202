// Many machines' results: which are alike, and which of those stand out. Only a few numbers of
// each are kept, so that ten thousand fit in little memory.
#ifndef CUPROBE_ANALYSIS_FLEET_H
#define CUPROBE_ANALYSIS_FLEET_H

#include "base/status.h"
#include "result/result.h"

// With fewer, there is no telling which one is odd.
enum { LEAST_GROUP = 3 };

// Strings that many machines share, each stored once and known by its position.
typedef struct {
    Strings texts;
    json_t *positions;
} Dictionary;

typedef struct {
    const char *id;
    double ns, usual_ns;
} Outlier;

typedef struct {
    float median, low, high; // 0 where the machine lacks the figure
} FigureSummary;

typedef struct {
    char *file;
    char *name;    // the host and the GPU's index, where the result has them
    char *trouble; // why its result cannot be relied on, or NULL
    size_t group;
    bool judged;                 // enough of its group share a figure with it
    LIST(FigureSummary) figures; // by the id's position
    LIST(uint32_t) facts;        // by the path's position: that of the value, plus one
    LIST(Outlier) slower;        // worst first
    LIST(Outlier) faster;
    Strings differences; // from most of its group, if it stands out
} Machine;

typedef struct {
    Dictionary groups, ids, paths, values;
    LIST(Machine) machines;
    Strings unreadable; // a message each
} Fleet;

void fleet_add(Fleet *fleet, const Result *result, const char *file);
void fleet_judge(Fleet *fleet);
size_t group_size(const Fleet *fleet, size_t group);
// Only a machine that is slower fails the fleet.
ExitStatus fleet_status(const Fleet *fleet);
void fleet_free(Fleet *fleet);

#endif
