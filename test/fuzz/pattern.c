// Patterns and ids, from the command line to the plan of a run.
#include "fuzz.h"

#include "catalog/plan.h"
#include "result/id.h"

#include <string.h>

static void check_id(const char *id)
{
    REQUIRE(id_matches(id, id));
    REQUIRE(id_matches(id, "all"));
    REQUIRE(id_matches(id, id_name(id).text));
    Phrase sorted = make_id("%s", id);
    REQUIRE(id_is_valid(sorted.text));
    REQUIRE(same_text(make_id("%s", sorted.text).text, sorted.text));
    REQUIRE(id_matches(sorted.text, phrase("%s/", id).text));
    Phrase with = id_with(sorted.text, "key", "value");
    REQUIRE(id_is(with.text, "key", "value"));
    REQUIRE(!id_has(id_with(with.text, "key", NULL).text, "key"));
}

// A worker must be able to take up each case from its id alone.
static void check_cases(const Strings *cases)
{
    REQUIRE(cases->count > 0);
    for (size_t i = 0; i < cases->count; i++) {
        const char *id = cases->items[i];
        REQUIRE(id_is_valid(id) && catalog_find(id));
        REQUIRE(same_text(make_id("%s", id).text, id));
    }
}

static bool run_pattern(const Text *input)
{
    const char *pattern = text_string(input);
    if (id_is_valid(pattern))
        check_id(pattern);
    Strings patterns = {0};
    Strings cases = {0};
    Error error = {""};
    strings_add(&patterns, pattern);
    bool planned = plan_from_patterns(&patterns, &(Choices){0}, &cases, &error);
    if (planned)
        check_cases(&cases);
    else
        REQUIRE(cases.count == 0 && strstr(error.message, "match"));
    strings_free(&patterns);
    strings_free(&cases);
    return planned;
}

static void add_pattern_seeds(Strings *seeds)
{
    strings_split(seeds,
                  "overview launch launch.issue/api=driver/ copy.?2h/bytes=4*/memory=pinned "
                  "*graph*nodes=64 all/api=chevron context.init/part=x "
                  "copy.h2d/memory=pinned/bytes=12345/api=driver "
                  "loop.iteration/download=16/kernels=8/upload=4096/way=graph/work=2000",
                  ' ');
}

const FuzzTarget pattern_target = {"pattern", run_pattern, add_pattern_seeds};
