#include "view/views.h"

#include <stdlib.h>

enum { MOST_DETAILS = 5, MOST_NOTES = 100 };

static Phrase shown_oddity(const Outlier *outlier)
{
    return phrase("%s: %s against the usual %s, %s", outlier->id, format_time(outlier->ns).text,
                  format_time(outlier->usual_ns).text,
                  format_quantity(outlier->ns / outlier->usual_ns, UNIT_RATIO).text);
}

static void add_machine_note(Document *document, const Machine *machine)
{
    bool slower = machine->slower.count > 0;
    size_t count = slower ? machine->slower.count : machine->faster.count;
    Block *note =
        document_add(document, BLOCK_NOTE, slower ? TONE_WARNING : TONE_ADVICE,
                     "%s is %s than its group in %zu figure%s (%s).", machine->name,
                     slower ? "slower" : "faster", count, count == 1 ? "" : "s", machine->file);
    for (size_t i = 0; i < MIN(count, MOST_DETAILS); i++)
        block_add_detail(
            note, "%s",
            shown_oddity(slower ? &machine->slower.items[i] : &machine->faster.items[i]).text);
    for (size_t i = 0; i < machine->differences.count; i++)
        block_add_detail(note, "Its %s.", machine->differences.items[i]);
    if (machine->differences.count == 0)
        block_add_detail(note, "Nothing in its environment differs from most.");
}

static size_t add_groups(Document *document, const Fleet *fleet)
{
    size_t groups = fleet->groups.texts.count;
    size_t *slower = allocate(groups, sizeof *slower);
    size_t all_slower = 0;
    for (size_t i = 0; i < fleet->machines.count; i++)
        slower[fleet->machines.items[i].group] += fleet->machines.items[i].slower.count > 0;
    Table *table = document_add_table(document, "lr", "Like machines|GPUs|Slower");
    for (size_t group = 0; group < groups; group++) {
        size_t size = group_size(fleet, group);
        table_add_row(table, slower[group] ? TONE_WARNING : TONE_PLAIN);
        table_add(table, "%s", fleet->groups.texts.items[group]);
        table_add(table, "%zu", size);
        table_add(table, "%s",
                  size < LEAST_GROUP ? "too few to tell" : phrase("%zu", slower[group]).text);
        all_slower += slower[group];
    }
    free(slower);
    return all_slower;
}

static void write_screen(Document *document, const Fleet *fleet)
{
    document_add(document, BLOCK_TITLE, TONE_PLAIN, "A fleet of %zu GPU%s", fleet->machines.count,
                 fleet->machines.count == 1 ? "" : "s");
    size_t slower = add_groups(document, fleet);
    size_t first = document->blocks.count;
    for (int faster = 0; faster < 2; faster++) {
        for (size_t i = 0; i < fleet->machines.count && document->blocks.count - first < MOST_NOTES;
             i++) {
            const Machine *machine = &fleet->machines.items[i];
            if (faster ? machine->faster.count && !machine->slower.count
                       : machine->slower.count > 0)
                add_machine_note(document, machine);
            if (!faster && machine->trouble)
                document_add(document, BLOCK_NOTE, TONE_WARNING, "%s (%s): %s", machine->name,
                             machine->file, machine->trouble);
        }
    }
    for (size_t i = 0; i < MIN(fleet->unreadable.count, MOST_NOTES); i++)
        document_add(document, BLOCK_NOTE, TONE_WARNING, "Not read: %s",
                     fleet->unreadable.items[i]);
    if (document->blocks.count - first >= MOST_NOTES)
        document_add(document, BLOCK_PARAGRAPH, TONE_QUIET,
                     "There may be more: the JSON and CSV forms list all.");
    ExitStatus status = fleet_status(fleet);
    document_add(document, BLOCK_NOTE, status == EXIT_DONE ? TONE_GOOD : TONE_WARNING, "%s",
                 status == EXIT_DONE ? "No machine is slower than its group."
                 : status == EXIT_REGRESSION
                     ? phrase("Slower than their group: %zu.", slower).text
                     : "Inconclusive: no machine that could be judged is slower than its group.");
}

static json_t *oddities_to_json(Report *report, const Machine *machine, const char *kind,
                                const Outlier *oddities, size_t count)
{
    json_t *list = json_array();
    char *differences = strings_join(&machine->differences, "; ");
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(list, json_pack("{ss so so}", "id", oddities[i].id, "median",
                                              json_figure(oddities[i].ns), "usual",
                                              json_figure(oddities[i].usual_ns)));
        table_add_row(&report->rows, TONE_PLAIN);
        table_add(&report->rows, "%s", kind);
        table_add(&report->rows, "%s", machine->name);
        table_add(&report->rows, "%s", machine->file);
        table_add(&report->rows, "%s", oddities[i].id);
        table_add_number(&report->rows, oddities[i].ns);
        table_add_number(&report->rows, oddities[i].usual_ns);
        table_add(&report->rows, "%s", differences);
    }
    free(differences);
    return list;
}

static void add_problem_row(Report *report, const char *kind, const char *name, const char *file,
                            const char *note)
{
    const char *cells[] = {kind, name, file, "", "", "", note};
    table_add_row(&report->rows, TONE_PLAIN);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        table_add(&report->rows, "%s", cells[i]);
}

static void add_machine(Report *report, json_t *notable, const Fleet *fleet, const Machine *machine)
{
    bool judged = machine->judged;
    if (machine->slower.count)
        report_add_outcome(report, machine->file, OUTCOME_FAILED, "%s: %s", machine->name,
                           shown_oddity(machine->slower.items).text);
    else if (machine->trouble)
        report_add_outcome(report, machine->file, OUTCOME_OPEN, "%s: %s", machine->name,
                           machine->trouble);
    else
        report_add_outcome(report, machine->file, judged ? OUTCOME_PASSED : OUTCOME_SKIPPED, "%s%s",
                           machine->name, judged ? "" : ": too few like it");
    if (machine->trouble)
        add_problem_row(report, "trouble", machine->name, machine->file, machine->trouble);
    if (machine->slower.count || machine->faster.count || machine->trouble)
        json_array_append_new(
            notable, json_pack("{so so so so so so so}", "name", json_text(machine->name), "file",
                               json_text(machine->file), "group",
                               json_text(fleet->groups.texts.items[machine->group]), "slower",
                               oddities_to_json(report, machine, "slower", machine->slower.items,
                                                machine->slower.count),
                               "faster",
                               oddities_to_json(report, machine, "faster", machine->faster.items,
                                                machine->faster.count),
                               "differences", json_texts(&machine->differences), "trouble",
                               json_text(machine->trouble)));
}

void view_fleet(Report *report, const Fleet *fleet)
{
    write_screen(&report->screen, fleet);
    table_start(&report->rows, "l", "kind|machine|file|id|median_ns|usual_ns|note");
    json_t *groups = json_array();
    json_t *notable = json_array();
    for (size_t group = 0; group < fleet->groups.texts.count; group++)
        json_array_append_new(groups, json_pack("{so sI}", "name",
                                                json_text(fleet->groups.texts.items[group]), "gpus",
                                                (json_int_t)group_size(fleet, group)));
    for (size_t i = 0; i < fleet->machines.count; i++)
        add_machine(report, notable, fleet, &fleet->machines.items[i]);
    for (size_t i = 0; i < fleet->unreadable.count; i++) {
        report_add_outcome(report, phrase("unreadable file %zu", i + 1).text, OUTCOME_OPEN, "%s",
                           fleet->unreadable.items[i]);
        add_problem_row(report, "unreadable", "", "", fleet->unreadable.items[i]);
    }
    report->json = json_pack("{ss si si so so so}", "format", "cuprobe-fleet", "version", 1,
                             "exit_status", (int)fleet_status(fleet), "groups", groups, "machines",
                             notable, "unreadable", json_texts(&fleet->unreadable));
}
