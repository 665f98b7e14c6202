#include "analysis/fleet.h"

#include "analysis/changes.h"
#include "analysis/ratio.h"
#include "analysis/statistics.h"
#include "catalog/catalog.h"

#include <math.h>
#include <stdlib.h>

// Among healthy hosts a robust z alone still flags some, so a factor is asked for as well.
#define LEAST_Z 3.5
#define LEAST_FACTOR 1.5

static size_t position_in(Dictionary *dictionary, const char *text)
{
    if (!dictionary->positions)
        dictionary->positions = json_object();
    const json_t *known = json_object_get(dictionary->positions, text);
    if (known)
        return (size_t)json_integer_value(known);
    json_object_set_new_nocheck(dictionary->positions, text,
                                json_integer((json_int_t)dictionary->texts.count));
    strings_add(&dictionary->texts, text);
    return dictionary->texts.count - 1;
}

static void keep_figures(Fleet *fleet, Machine *machine, const Result *result)
{
    for (size_t i = 0; i < result->measurements.count; i++) {
        const Measurement *measurement = &result->measurements.items[i];
        const Estimate *figure = &measurement->figure;
        if (measurement->status != STATUS_OK || measurement->unit != UNIT_NS ||
            !catalog_is_gated(measurement->id))
            continue;
        size_t position = position_in(&fleet->ids, measurement->id);
        while (machine->figures.count <= position)
            (void)LIST_ADD(&machine->figures);
        machine->figures.items[position] =
            (FigureSummary){(float)figure->median, (float)figure->low, (float)figure->high};
    }
}

static void keep_facts(Fleet *fleet, Machine *machine, const json_t *environment)
{
    Strings paths = {0};
    facts_list(environment, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (!fact_matters(path) || fact_is_identity(path) || !fact(environment, path))
            continue;
        size_t position = position_in(&fleet->paths, path);
        while (machine->facts.count <= position)
            (void)LIST_ADD(&machine->facts);
        char *value = fact_in_full(environment, path);
        machine->facts.items[position] = (uint32_t)position_in(&fleet->values, value) + 1;
        free(value);
    }
    strings_free(&paths);
}

// MIG instances of one GPU model differ in their multiprocessors.
static Phrase group_of(const json_t *environment)
{
    Phrase part =
        fact_is_true(environment, "gpu.mig")
            ? phrase(", %s multiprocessors", fact_shown(environment, "gpu.multiprocessors").text)
            : phrase("%s", "");
    return phrase("%s%s, %s, %s",
                  abridged(fact_text_or(environment, "gpu.name", "no GPU"), 80).text, part.text,
                  fact_shown(environment, "platform").text,
                  abridged(fact_text_or(environment, "host.cpu", "unknown CPU"), 80).text);
}

void fleet_add(Fleet *fleet, const Result *result, const char *file)
{
    const json_t *environment = result->environment;
    const char *host = fact_text(environment, "host.name");
    Machine *machine = LIST_ADD(&fleet->machines);
    machine->file = copy_string(file);
    machine->name =
        host ? format_string("%s GPU %s", host, fact_shown(environment, "gpu.index").text)
             : copy_string(file);
    machine->group = position_in(&fleet->groups, group_of(environment).text);
    if (was_disturbed(result))
        machine->trouble = copy_string("another process used the GPU during its run");
    else if (!result->complete)
        machine->trouble =
            format_string("it is incomplete: %s", result->problems.count ? result->problems.items[0]
                                                                         : "no reason is given");
    keep_figures(fleet, machine, result);
    keep_facts(fleet, machine, environment);
}

typedef LIST(Machine *) Members;

static const FigureSummary *figure_of(const Machine *machine, size_t id)
{
    return id < machine->figures.count && machine->figures.items[id].median > 0
               ? &machine->figures.items[id]
               : NULL;
}

static void judge_figure(const Fleet *fleet, const Members *members, size_t id)
{
    Numbers logs = {0};
    for (size_t i = 0; i < members->count; i++)
        if (figure_of(members->items[i], id))
            numbers_add(&logs, log((double)figure_of(members->items[i], id)->median));
    double usual = exp(median_of(&logs));
    double factor = fmax(LEAST_FACTOR, exp(LEAST_Z * median_deviation_of(&logs)));
    for (size_t i = 0; i < members->count && logs.count >= LEAST_GROUP; i++) {
        Machine *machine = members->items[i];
        const FigureSummary *own = figure_of(machine, id);
        machine->judged = machine->judged || own;
        // Its interval must be clear of the healthy spread too. A figure without one passes that.
        if (own && own->median > usual * factor && !(own->low <= usual * HEALTHY_SPREAD))
            *LIST_ADD(&machine->slower) = (Outlier){fleet->ids.texts.items[id], own->median, usual};
        else if (own && own->median < usual / factor && !(own->high >= usual / HEALTHY_SPREAD))
            *LIST_ADD(&machine->faster) = (Outlier){fleet->ids.texts.items[id], own->median, usual};
    }
    free(logs.items);
}

static uint32_t fact_of(const Machine *machine, size_t path)
{
    return path < machine->facts.count ? machine->facts.items[path] : 0;
}

// The value that more than half of the members have, by Boyer and Moore's vote.
static bool find_majority(const Members *members, size_t path, uint32_t *value)
{
    size_t lead = 0;
    size_t votes = 0;
    for (size_t i = 0; i < members->count; i++) {
        if (lead == 0)
            *value = fact_of(members->items[i], path);
        lead = fact_of(members->items[i], path) == *value ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < members->count; i++)
        votes += fact_of(members->items[i], path) == *value;
    return 2 * votes > members->count;
}

static void note_differences(const Fleet *fleet, const Members *members, size_t path)
{
    const char *name = fleet->paths.texts.items[path];
    Phrase absent = fact_shown(NULL, name);
    uint32_t usual = 0;
    if (!find_majority(members, path, &usual))
        return;
    for (size_t i = 0; i < members->count; i++) {
        Machine *machine = members->items[i];
        uint32_t own = fact_of(machine, path);
        if (own != usual && (machine->slower.count || machine->faster.count))
            strings_take(&machine->differences,
                         format_string("%s is %s, and %s on most", name,
                                       own ? fleet->values.texts.items[own - 1] : absent.text,
                                       usual ? fleet->values.texts.items[usual - 1] : absent.text));
    }
}

static int by_distance_from_usual(const void *a, const void *b)
{
    double left = fabs(log(((const Outlier *)a)->ns / ((const Outlier *)a)->usual_ns));
    double right = fabs(log(((const Outlier *)b)->ns / ((const Outlier *)b)->usual_ns));
    return compare_numbers(right, left);
}

void fleet_judge(Fleet *fleet)
{
    Members *groups = allocate(fleet->groups.texts.count, sizeof *groups);
    for (size_t i = 0; i < fleet->machines.count; i++)
        *LIST_ADD(&groups[fleet->machines.items[i].group]) = &fleet->machines.items[i];
    for (size_t group = 0; group < fleet->groups.texts.count; group++) {
        for (size_t id = 0; id < fleet->ids.texts.count && groups[group].count >= LEAST_GROUP; id++)
            judge_figure(fleet, &groups[group], id);
        for (size_t path = 0; path < fleet->paths.texts.count; path++)
            note_differences(fleet, &groups[group], path);
        free((void *)groups[group].items);
    }
    free(groups);
    for (Machine *machine = fleet->machines.items;
         machine && machine < fleet->machines.items + fleet->machines.count; machine++) {
        if (machine->slower.count > 1)
            qsort(machine->slower.items, machine->slower.count, sizeof(Outlier),
                  by_distance_from_usual);
        if (machine->faster.count > 1)
            qsort(machine->faster.items, machine->faster.count, sizeof(Outlier),
                  by_distance_from_usual);
    }
}

size_t group_size(const Fleet *fleet, size_t group)
{
    size_t size = 0;
    for (size_t i = 0; i < fleet->machines.count; i++)
        size += fleet->machines.items[i].group == group;
    return size;
}

ExitStatus fleet_status(const Fleet *fleet)
{
    bool judged = false;
    bool troubled = fleet->unreadable.count > 0;
    for (size_t i = 0; i < fleet->machines.count; i++) {
        if (fleet->machines.items[i].slower.count > 0)
            return EXIT_REGRESSION;
        troubled = troubled || fleet->machines.items[i].trouble;
        judged = judged || fleet->machines.items[i].judged;
    }
    return judged && !troubled ? EXIT_DONE : EXIT_INCOMPLETE;
}

void fleet_free(Fleet *fleet)
{
    for (size_t i = 0; i < fleet->machines.count; i++) {
        Machine *machine = &fleet->machines.items[i];
        free(machine->file);
        free(machine->name);
        free(machine->trouble);
        free(machine->figures.items);
        free(machine->facts.items);
        free(machine->slower.items);
        free(machine->faster.items);
        strings_free(&machine->differences);
    }
    Dictionary *dictionaries[] = {&fleet->groups, &fleet->ids, &fleet->paths, &fleet->values};
    for (size_t i = 0; i < COUNT_OF(dictionaries); i++) {
        strings_free(&dictionaries[i]->texts);
        json_decref(dictionaries[i]->positions);
    }
    free(fleet->machines.items);
    strings_free(&fleet->unreadable);
}
