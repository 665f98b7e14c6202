#include "supervisor/progress.h"

#include "base/units.h"
#include "os/os.h"

#include <math.h>

void progress_start_worker(Progress *progress, size_t group)
{
    progress->group = group;
    progress->share = 0;
    progress->started_ns = os_deadline_clock_ns();
}

void progress_end_worker(Progress *progress)
{
    progress->groups.items[progress->group].finished++;
    progress->groups.items[progress->group].spent_ns +=
        os_deadline_clock_ns() - progress->started_ns;
}

double progress_left_ns(const Progress *progress, uint64_t now_ns)
{
    double elapsed_ns = (double)(now_ns - progress->started_ns);
    double left_ns = -elapsed_ns;
    for (size_t group = 0; group < progress->groups.count; group++) {
        size_t finished = progress->groups.items[group].finished;
        size_t remaining = progress->groups.items[group].workers - finished;
        // Until a worker of a group has run, take it to do little but start and leave.
        double each_ns = finished
                             ? (double)progress->groups.items[group].spent_ns / (double)finished
                         : group != progress->group ? 0.6 * SECOND
                         : progress->share > 0.2    ? elapsed_ns / progress->share
                                                    : NAN;
        if (remaining)
            left_ns += (double)remaining * each_ns;
    }
    return left_ns < 0 ? 0 : left_ns;
}

void progress_draw(Progress *progress, const char *activity)
{
    int columns = os_terminal_columns(stderr);
    uint64_t now_ns = os_deadline_clock_ns();
    if (columns == 0 || now_ns - progress->drawn_ns < 100 * MILLISECOND)
        return;
    progress->drawn_ns = now_ns;
    size_t workers = 0;
    size_t finished = 0;
    for (size_t group = 0; group < progress->groups.count; group++) {
        workers += progress->groups.items[group].workers;
        finished += progress->groups.items[group].finished;
    }
    double left_ns = progress_left_ns(progress, now_ns);
    Phrase left =
        isnan(left_ns) ? phrase("%s", "") : phrase(", %.0f s left", ceil(left_ns / SECOND));
    Phrase line =
        workers ? phrase("Process %zu of %zu%s: %s", finished + 1, workers, left.text, activity)
                : phrase("%s", activity);
    fprintf(stderr, "\r%.*s\033[K", columns - 1, line.text);
    fflush(stderr);
}

void progress_erase(void)
{
    if (os_terminal_columns(stderr))
        fputs("\r\033[K", stderr);
}
