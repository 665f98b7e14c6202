#include "catalog/sweep.h"

// Up to here copies are short, and a sweep takes two sizes an octave.
#define FINE_UP_TO (4 * MIB)

static void add_size(Cases *cases, const char *parameters, uint64_t bytes)
{
    add_cases(cases, "%s/bytes=%llu", parameters, (unsigned long long)bytes);
}

void add_sweep(Cases *cases, const char *parameters, uint64_t largest)
{
    for (size_t i = 0; i < cases->choices->sizes.count; i++)
        add_size(cases, parameters, cases->choices->sizes.items[i]);
    for (uint64_t bytes = 1; bytes <= largest && cases->choices->sizes.count == 0; bytes *= 2) {
        // The largest size is beyond every cache. The one before it would only take long.
        if (bytes != largest / 2)
            add_size(cases, parameters, bytes);
        if (bytes > 1 && bytes < FINE_UP_TO)
            add_size(cases, parameters, bytes + bytes / 2);
    }
}

void add_at_sizes(Cases *cases, const char *parameters, const char *sizes)
{
    size_t count = cases->choices->sizes.count;
    if (count == 0)
        add_cases(cases, "%s/bytes={%s}", parameters, sizes);
    for (size_t half = 0; half <= 2 && count > 0; half++)
        add_size(cases, parameters, cases->choices->sizes.items[(count - 1) * half / 2]);
}

int batch_for(size_t bytes, uint64_t total_bytes, int least, int most)
{
    uint64_t fitting = MIN(total_bytes / bytes, (uint64_t)most);
    return MAX((int)fitting, least);
}

size_t stride_of_copy(const char *id)
{
    // The overview's pageable copies run in every process: they are noisy, and `check` needs ten.
    return id_number(id, "bytes", 0) < 32 * MIB || id_matches(id, "overview/memory=pageable") ? 1
                                                                                              : 2;
}

size_t stride_of_two(const char *id)
{
    (void)id;
    return 2;
}
