#include "catalog/plan.h"

#include <stdlib.h>
#include <string.h>

static bool is_among_cases(const Probe *probe, const Choices *choices, const char *id)
{
    Strings ids = {0};
    probe_cases(probe, choices, &ids);
    bool found = strings_contain(&ids, id);
    strings_free(&ids);
    return found;
}

// Whether the probe would have this very case, had the user asked for its size, loop or GPUs.
// A parameter that the probe does not know would otherwise be ignored, under an id that claims it.
static bool can_be_chosen(const Probe *probe, const Choices *choices, const char *id)
{
    uint64_t bytes = id_number(id, "bytes", 0);
    LoopShape loop = loop_shape_of(id);
    Choices own = *choices;
    own.sizes.items = &bytes;
    own.sizes.count = bytes > 0 && bytes <= LARGEST_SIZE;
    own.peer_gpus =
        MIN(MAX(id_number(id, "from", 0), id_number(id, "to", 0)), MOST_PEER_GPUS - 1) + 1;
    Error ignored;
    own.loop = loop_can_run(&loop, &ignored) ? &loop : NULL;
    return is_among_cases(probe, &own, id);
}

void plan_from_ids(const Strings *ids, const Choices *choices, Strings *cases)
{
    for (const Probe *const *probe = catalog; *probe; probe++) {
        Strings usual = {0};
        probe_cases(*probe, choices, &usual);
        for (size_t i = 0; i < ids->count; i++) {
            if (!id_is_of(ids->items[i], (*probe)->name))
                continue;
            Phrase id = id_of_case(ids->items[i]);
            if (strings_contain(&usual, id.text) || can_be_chosen(*probe, choices, id.text))
                strings_add_once(cases, id.text);
        }
        strings_free(&usual);
    }
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[sizeof(Phrase) + 1];
    size_t length = MIN(strlen(b), sizeof(Phrase));
    for (size_t k = 0; k <= length; k++)
        row[k] = k;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t k = 1; k <= length; k++) {
            size_t replaced = diagonal + (*a != b[k - 1]);
            diagonal = row[k];
            row[k] = MIN(replaced, MIN(row[k], row[k - 1]) + 1);
        }
    }
    return row[length];
}

static bool refuse_pattern(const char *pattern, Error *error)
{
    Phrase typed = id_name(pattern);
    if (same_text(id_family(pattern).text, "kernel"))
        return FAIL(error,
                    "'%s' matches nothing here. `cuprobe kernel FILE NAME` times your own kernel.",
                    pattern);
    if (catalog_find(pattern))
        return FAIL(error,
                    "%s has no case that matches '%s'. `cuprobe list %s` shows its parameters.",
                    typed.text, pattern, typed.text);
    Phrase hint = {""};
    size_t least = 3;
    for (const Probe *const *probe = catalog; *probe; probe++) {
        Phrase name = strchr(typed.text, '.') ? id_name((*probe)->name) : id_family((*probe)->name);
        size_t distance = edit_distance(typed.text, name.text);
        if (distance > 0 && distance < least) {
            least = distance;
            hint = phrase(" Did you mean %s?", name.text);
        }
    }
    return FAIL(error, "no probe matches '%s'.%s `cuprobe list` shows the probes.", pattern,
                hint.text);
}

bool plan_from_patterns(const Strings *patterns, const Choices *choices, Strings *cases,
                        Error *error)
{
    Strings all = {0};
    Strings chosen = {0};
    for (const Probe *const *probe = catalog; *probe; probe++)
        probe_cases(*probe, choices, &all);
    for (size_t i = 0; i < all.count; i++)
        if (id_matches_any(all.items[i], patterns))
            strings_add(&chosen, all.items[i]);
    bool planned = true;
    for (size_t i = 0; i < patterns->count && planned; i++) {
        const char *pattern = patterns->items[i];
        bool selects = false;
        for (size_t k = 0; k < all.count && !selects; k++)
            selects = id_matches(all.items[k], pattern);
        Phrase id = id_of_case(make_id("%s", pattern).text);
        const Probe *probe = id_is_valid(id.text) ? catalog_find(pattern) : NULL;
        if (!selects && probe && can_be_chosen(probe, choices, id.text))
            strings_add(&chosen, id.text);
        else if (!selects)
            planned = refuse_pattern(pattern, error);
    }
    if (planned)
        plan_from_ids(&chosen, choices, cases);
    strings_free(&all);
    strings_free(&chosen);
    return planned;
}
