#include "cli/commands.h"

#include "view/views.h"

// Only a traced program loads it, so this says where it is, and not whether it works.
static void add_cupti(const Options *options, json_t *discovered)
{
    Strings paths = {0};
    find_cupti(options, &paths);
    fact_set(discovered, "environment.cupti", json_text(paths.count ? paths.items[0] : NULL));
    strings_free(&paths);
}

ExitStatus command_info(Options *options, Error *error)
{
    if (same_text(options->run.device, "all"))
        options->run.device = NULL;
    json_t *discovered = discover_machine(&options->run, error);
    if (!discovered)
        return os_interrupted() ? EXIT_INTERRUPTED : EXIT_INCOMPLETE;
    ExitStatus status = EXIT_USAGE;
    if (fact(discovered, "problems.device")) {
        error_set(error, "%s", fact_text(discovered, "problems.device"));
    } else {
        Report report = {0};
        if (!os_is_windows())
            add_cupti(options, discovered);
        view_info(&report, discovered);
        status = fact(discovered, "problems.driver")              ? EXIT_UNAVAILABLE
                 : json_object_size(fact(discovered, "problems")) ? EXIT_INCOMPLETE
                                                                  : EXIT_DONE;
        status = deliver(options, &report, status, error);
    }
    json_decref(discovered);
    return status;
}
