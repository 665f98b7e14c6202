#include "harness/worker_state.h"

WorkerState worker;

typedef void (*Release)(void);
static LIST(Release) releases;

bool load_chosen_library(Library library)
{
    if (library_path(library))
        return true;
    Error error;
    const char *path =
        fact_text(worker.environment, phrase("libraries.%s.path", library_keys[library]).text);
    return (path && library_load(library, path, &error)) ||
           FAIL_CASE("%s", path ? error.message : "a library is missing");
}

void at_family_end(void (*release)(void))
{
    *LIST_ADD(&releases) = release;
}

void end_family(void)
{
    while (releases.count > 0)
        releases.items[--releases.count]();
}
