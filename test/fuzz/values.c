// The readers of sizes and times.
#include "fuzz.h"

#include "analysis/gate.h"
#include "catalog/catalog.h"
#include "cli/values.h"

#include <math.h>
#include <stdlib.h>

// What cuprobe prints, to three digits, can be typed back in.
static void check_size(uint64_t bytes)
{
    Error error;
    uint64_t again = 0;
    REQUIRE(bytes < (uint64_t)1 << 53);
    REQUIRE(parse_size(phrase("%llu", (unsigned long long)bytes).text, &again, &error));
    REQUIRE(again == bytes);
    if (bytes > LARGEST_SIZE)
        return;
    REQUIRE(parse_size(format_bytes((double)bytes).text, &again, &error));
    REQUIRE(fabs((double)again - (double)bytes) <= 0.006 * (double)bytes);
}

static void check_sizes(const Sizes *sizes)
{
    REQUIRE(sizes->count > 0 && sizes->count <= 256);
    REQUIRE(sizes->items[0] > 0 && sizes->items[sizes->count - 1] <= LARGEST_SIZE);
    for (size_t i = 1; i < sizes->count; i++)
        REQUIRE(sizes->items[i - 1] < sizes->items[i]);
}

static bool run_size(const Text *input)
{
    Error error = {""};
    uint64_t number = 0;
    if (parse_count(text_string(input), &number, &error))
        check_size(number);
    if (parse_size(text_string(input), &number, &error))
        check_size(number);
    Sizes sizes = {0};
    error.message = "";
    bool stored = store_sizes(&sizes, text_string(input), &error);
    REQUIRE(stored || *error.message);
    if (stored)
        check_sizes(&sizes);
    free(sizes.items);
    return stored;
}

static void check_time(double ns)
{
    Error error;
    double again = 0;
    REQUIRE(ns >= 0 && ns < 0x1p53);
    if (ns < 1 || ns > 1e15)
        return;
    REQUIRE(parse_time(format_time(ns).text, &again, &error));
    REQUIRE(fabs(again - ns) <= 0.006 * ns);
}

static void check_limit(bool (*store)(void *, const char *, Error *), const char *text)
{
    Error error = {""};
    Limits limits = {0};
    if (store(&limits, text, &error))
        REQUIRE(limits.count == 1 && limits.items[0].value >= 0 && isfinite(limits.items[0].value));
    else
        REQUIRE(*error.message);
    for (size_t i = 0; i < limits.count; i++)
        free(limits.items[i].pattern);
    free(limits.items);
}

static bool run_time(const Text *input)
{
    Error error = {""};
    double ns = 0;
    bool parsed = parse_time(text_string(input), &ns, &error);
    REQUIRE(parsed || *error.message);
    if (parsed)
        check_time(ns);
    uint64_t whole_ns = 0;
    if (store_positive_time(&whole_ns, text_string(input), &error))
        REQUIRE(parsed && whole_ns > 0 && fabs((double)whole_ns - ns) <= 0.5);
    check_limit(store_tolerance, text_string(input));
    check_limit(store_budget, text_string(input));
    return parsed;
}

static void add_size_seeds(Strings *seeds)
{
    strings_split(seeds, "4096|4k|4KiB|1.5 MB|1023|1e6|4k,1M|16k..64k|1..1T", '|');
}

static void add_time_seeds(Strings *seeds)
{
    strings_split(seeds, "0|40us|40 µs|2ms|1.5e3ns|30s|2min|1h|5%|copy=15%|launch=12us", '|');
}

const FuzzTarget size_target = {"size", run_size, add_size_seeds};
const FuzzTarget time_target = {"time", run_time, add_time_seeds};
