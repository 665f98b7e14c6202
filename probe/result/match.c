#include "result/match.h"

#include "result/headline.h"

#include <string.h>

static Phrase next_segment(const char *slash)
{
    return id_name(slash + 1);
}

static bool has_matching_parameter(const char *id, const char *pattern)
{
    for (const char *at = strchr(id, '/'); at; at = strchr(at + 1, '/'))
        if (glob_matches(pattern, next_segment(at).text))
            return true;
    return false;
}

bool id_matches(const char *id, const char *pattern)
{
    if (glob_matches(pattern, id))
        return true;
    if (ends_with(pattern, "/"))
        return glob_matches(make_id("%s", pattern).text, id);
    Phrase name = id_name(pattern);
    bool matches = same_text(name.text, "all") || glob_matches(name.text, id_name(id).text) ||
                   glob_matches(name.text, id_family(id).text) ||
                   (same_text(name.text, "overview") && is_headline(id));
    for (const char *at = strchr(pattern, '/'); at && matches; at = strchr(at + 1, '/'))
        matches = has_matching_parameter(id, next_segment(at).text);
    return matches;
}

bool id_matches_any(const char *id, const Strings *patterns)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (id_matches(id, patterns->items[i]))
            return true;
    return patterns->count == 0;
}
