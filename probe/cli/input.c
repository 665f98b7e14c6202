// The results that a command is given.
#include "cli/commands.h"

#include "result/file.h"

Result filtered(const Options *options, Result whole)
{
    if (options->filters.count == 0)
        return whole;
    Result selection;
    result_select(&selection, &whole, &options->filters);
    result_free(&whole);
    return selection;
}

bool load_filtered(const Options *options, const char *path, Result *result, Error *error)
{
    if (!result_load(result, path, error))
        return false;
    *result = filtered(options, *result);
    return true;
}

bool filters_select(const Options *options, const Results *results, Error *error)
{
    for (size_t i = 0; i < options->filters.count; i++) {
        bool selects = false;
        for (size_t r = 0; r < results->count; r++)
            selects = selects || result_has_match(&results->items[r], options->filters.items[i]);
        if (!selects)
            return FAIL(error, "--filter %s matches no figure. `--format csv` lists the ids.",
                        options->filters.items[i]);
    }
    return true;
}

bool load_operands(const Options *options, Results *results, Error *error)
{
    bool loaded = true;
    for (size_t i = 0; i < options->operands.count && loaded; i++)
        loaded = load_filtered(options, options->operands.items[i], LIST_ADD(results), error);
    if (loaded && filters_select(options, results, error))
        return true;
    results_free(results);
    return false;
}
