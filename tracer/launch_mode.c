// Chooses which of the short paths of launch.c a thread's next launches take.
#include "tracer.h"

#define NO_STREAM UINT64_MAX

static void end_routine(Thread *thread)
{
    write_record(thread, &(Record){RECORD_ROUTINE_END, .object = thread->routine});
    thread->left = 0;
}

static bool goes_on_counting(Thread *thread, const Record *last)
{
    if (last->kind != CALL_LAUNCH)
        return true;
    if (thread->left == 0 || last->fingerprint != thread->ring->fingerprints[thread->position] ||
        thread->launches > thread->ring->routine.until)
        return false;
    advance_in_routine(thread);
    return true;
}

// A launch that is counted does not note its stream, so the whole routine must have been timed
// since the streams were last forgotten.
static bool starts_counting(Thread *thread)
{
    const Routine *routine = &thread->ring->routine;
    uint32_t number = routine->number;
    if (number == thread->routine || thread->launches - thread->epoch_start < routine->length)
        return false;
    uint64_t until = routine->until;
    thread->routine = number;
    if (until <= thread->launches) {
        end_routine(thread);
        return false;
    }
    thread->length = routine->length;
    thread->position = (uint32_t)((thread->launches - routine->origin) % routine->length);
    thread->left = (uint32_t)(until - thread->launches);
    return true;
}

void choose_launch_mode(Thread *thread, const Record *last)
{
    uint32_t now = epoch;
    thread->beat = thread->ring->beat;
    bool wanted = is_wanted(thread);
    bool is_usual = sampler_is_idle() && !(wanted && wants_addresses());
    bool is_unchanged = is_usual && wanted && now == thread->epoch && !thread->has_overflow;
    bool counts = thread->mode == LAUNCHES_COUNTED;
    if (counts && !(is_unchanged && goes_on_counting(thread, last))) {
        end_routine(thread);
        counts = false;
    } else if (!counts && is_unchanged) {
        counts = starts_counting(thread);
    }
    thread->epoch_start = is_unchanged ? thread->epoch_start : thread->launches;
    thread->ring->first_counted = thread->position;
    thread->mode = counts ? LAUNCHES_COUNTED : wanted ? LAUNCHES_TIMED : LAUNCHES_PASS;
    thread->is_on_standby = control->is_on_standby && !thread->ring->is_recorded;
    thread->usual_stream =
        thread->stream_epoch == now && stream_has_one_context(thread) ? thread->stream : NO_STREAM;
    thread->epoch = is_usual ? now : 0;
    if (!wanted)
        expect_unseen_kernels();
}
