#include "cli/commands.h"

#include "result/file.h"

ExitStatus command_show(Options *options, Error *error)
{
    Result result;
    json_t *trace = NULL;
    if (!result_or_trace_load(&result, &trace, options->operands.items[0], error))
        return EXIT_USAGE;
    if (trace)
        return show_trace(options, trace, error);
    result = filtered(options, result);
    ExitStatus status = filters_select(options, &(Results){&result, 1}, error)
                            ? deliver_result(options, &result, EXIT_DONE, error)
                            : EXIT_USAGE;
    result_free(&result);
    return status;
}
