// The table of the calls that wait for a busy GPU.
#include "view/parts.h"

#include "analysis/busy.h"

typedef BusyAnswer (*Question)(const Result *result, const char *id);

static const char *answer_to(Question ask, const Result *result, const BusyCall *call)
{
    BusyAnswer by_driver = ask(result, busy_id(call, "driver").text);
    BusyAnswer by_runtime = ask(result, busy_id(call, "runtime").text);
    if (by_driver && by_runtime && by_driver != by_runtime)
        return by_driver == BUSY_YES ? "driver API only" : "runtime API only";
    BusyAnswer answer = MAX(by_driver, by_runtime);
    return answer == BUSY_YES ? "yes" : answer == BUSY_NO ? "no" : "unknown";
}

void add_busy_summary(Document *document, const ResultSet *set, bool page)
{
    const Result *result = set->results;
    Table *table = NULL;
    (void)page;
    for (const BusyCall *call = busy_calls; call->call; call++) {
        Phrase id =
            busy_id(call, result_ok(result, busy_id(call, "runtime").text) ? "runtime" : "driver");
        if (!result_ok(result, id.text))
            continue;
        if (!table)
            table = document_add_table(
                document, "lrll",
                "Call|With an idle GPU|Waits for a busy one|Holds up other threads");
        table_add_row(table, TONE_PLAIN);
        table_add(table, "%s", call->title);
        table_add(table, "%s",
                  shown_figure(result_find(result, id_with(id.text, "part", "idle").text)).text);
        table_add(table, "%s", answer_to(waits_for_busy_gpu, result, call));
        table_add(table, "%s", answer_to(holds_up_other_threads, result, call));
    }
    if (table)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "Each call is for 4 MiB. Asynchronous ones go into the busy stream, which is "
                     "non-blocking except beside the default stream. The other thread launches a "
                     "kernel in a stream of its own.");
}
