#include "trace/summary/parts.h"

#include "trace/explain/blame.h"

typedef struct {
    json_t *row;
    double value;
    size_t position;
} Ranked;

static int by_rank(const void *a, const void *b)
{
    const Ranked *left = a;
    const Ranked *right = b;
    return left->value != right->value
               ? compare_numbers(right->value, left->value)
               : compare_numbers((double)left->position, (double)right->position);
}

void keep_largest(json_t *rows, const char *key, size_t most)
{
    size_t count = json_array_size(rows);
    Ranked *ranked = allocate(count, sizeof *ranked);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (Ranked){json_incref(json_array_get(rows, i)),
                             json_number_value(json_object_get(json_array_get(rows, i), key)), i};
    qsort(ranked, count, sizeof *ranked, by_rank);
    json_array_clear(rows);
    for (size_t i = 0; i < count; i++) {
        if (i < most)
            json_array_append(rows, ranked[i].row);
        json_decref(ranked[i].row);
    }
    free(ranked);
}

json_t *row_for(Rows *rows, uint64_t key)
{
    rows->rows = rows->rows ? rows->rows : json_array();
    uint64_t at = json_array_size(rows->rows);
    if (!index_find(&rows->positions, key, &at)) {
        index_set(&rows->positions, key, at);
        json_array_append_new(rows->rows, json_object());
    }
    return json_array_get(rows->rows, at);
}

void add_to_row(json_t *row, const char *key, double amount)
{
    json_object_set_new(row, key,
                        json_figure(json_number_value(json_object_get(row, key)) + amount));
}

json_t *finish_rows(Rows *rows, const char *order, size_t most)
{
    json_t *list = rows->rows ? rows->rows : json_array();
    index_free(&rows->positions);
    keep_largest(list, order, most);
    return list;
}

json_t *frame_to_json(const Trace *trace, uint32_t frame)
{
    const Frame *own = &trace->frames.items[frame];
    return json_pack("{so so so}", "file", json_text(own->file), "line",
                     own->line > 0 ? json_integer(own->line) : json_null(), "function",
                     json_text(own->function));
}

json_t *call_to_json(const Trace *trace, const Event *call, bool with_via)
{
    Site site = site_of(trace, stack_of_call(trace, call));
    json_t *row = frame_to_json(trace, site.frame);
    fact_set(row, "call", json_string(trace->functions.items[call->function].name));
    if (with_via && site.via)
        fact_set(row, "via", frame_to_json(trace, site.via));
    return row;
}

json_t *row_of_call(Rows *rows, const Trace *trace, const Event *call, bool by_via, int detail)
{
    Site site = site_of(trace, stack_of_call(trace, call));
    uint64_t key = hash_word(line_key(&trace->frames.items[site.frame]),
                             (uint64_t)call->function << 32 | (uint32_t)detail);
    json_t *row =
        row_for(rows, hash_word(key, by_via ? line_key(&trace->frames.items[site.via]) : 0));
    if (json_object_size(row) == 0) {
        json_object_update_new(row, call_to_json(trace, call, true));
        return row;
    }
    json_t *via = site.via ? frame_to_json(trace, site.via) : NULL;
    if (!json_equal(via, json_object_get(row, "via")))
        json_object_del(row, "via");
    json_decref(via);
    return row;
}
