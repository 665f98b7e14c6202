// Bar charts of the choices that a programmer has, for the families without a summary of their own.
#include "view/parts.h"

// Ends with an entry without a label.
typedef struct {
    const char *label, *id;
} Bar;

static void add_bars(Document *document, const Result *result, const char *title,
                     const char *caption, const Bar *bar)
{
    Chart *chart = NULL;
    for (; bar->label; bar++) {
        const Measurement *measurement = result_ok(result, make_id("%s/api=driver", bar->id).text);
        if (!measurement)
            continue;
        if (!chart) {
            chart = document_add_chart(document, CHART_BARS, title, caption);
            chart->y = (Axis){"Through the driver API", UNIT_NS, false};
            chart_add_series(chart, "", false);
        }
        Point *point = chart_add_point(chart, bar->label, 0, measurement->figure.median);
        point->low = measurement->figure.low;
        point->high = measurement->figure.high;
    }
}

void add_launch_summary(Document *document, const ResultSet *set, bool page)
{
    static const Bar bars[] = {
        {"Host time in the call", "launch.issue"},
        {"with 4 KiB of arguments", "launch.issue/args=4096"},
        {"in the default stream", "launch.issue/stream=default"},
        {"from 4 threads at once", "launch.threads/threads=4"},
        {"Gap between queued kernels", "launch.gap"},
        {"Until the kernel starts", "launch.start"},
        {"Until the host knows it ended", "launch.roundtrip"},
        {0},
    };
    if (page)
        add_bars(document, set->results, "One launch",
                 "Queued work pays the host's time or the gap, whichever is longer; work that the "
                 "host waits for pays the last bar.",
                 bars);
}

void add_wait_summary(Document *document, const ResultSet *set, bool page)
{
    static const Bar bars[] = {
        {"Wait for the stream", "wait.call/on=stream"},
        {"Wait for an event", "wait.call/on=event"},
        {"Wait for the context", "wait.call/on=context"},
        {"Poll the stream", "wait.poll/on=stream"},
        {"Poll mapped memory", "wait.poll/on=memory"},
        {"Wait, yielding", "wait.policy/policy=yield"},
        {"Wait, blocking", "wait.policy/policy=block"},
        {0},
    };
    if (page)
        add_bars(document, set->results, "A launch and each way to wait for it",
                 "Each bar is an empty kernel's launch and one way to learn that it has ended.",
                 bars);
}

void add_alloc_summary(Document *document, const ResultSet *set, bool page)
{
    static const Bar bars[] = {
        {"Pool, threshold raised", "alloc.pool/bytes=16777216/threshold=max"},
        {"Pool, as it comes", "alloc.pool/bytes=16777216/threshold=0"},
        {"Device memory", "alloc.device/bytes=16777216"},
        {"Registering host memory", "alloc.registered/bytes=16777216"},
        {"Pinned host memory", "alloc.pinned/bytes=16777216"},
        {0},
    };
    if (page)
        add_bars(document, set->results, "Getting 16 MiB and giving them back",
                 "The longer the bar, the more it pays to allocate once and keep the memory.",
                 bars);
}

void add_managed_summary(Document *document, const ResultSet *set, bool page)
{
    static const Bar bars[] = {
        {"By page faults", "managed.gpu/bytes=2097152/way=fault"},
        {"After a prefetch", "managed.gpu/bytes=2097152/way=prefetch"},
        {"Left on the host", "managed.gpu/bytes=2097152/way=advise"},
        {"After an explicit copy", "managed.gpu/bytes=2097152/way=copy"},
        {0},
    };
    if (page)
        add_bars(document, set->results, "A kernel reads 2 MiB that the host wrote",
                 "Pages that are left on the host cross the link again at every read.", bars);
}
