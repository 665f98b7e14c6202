#include "cli/loop_program.h"

#include "base/embedded.h"
#include "base/list.h"
#include "base/units.h"
#include "catalog/loop_ways.h"

#include <stdlib.h>
#include <string.h>

// As measured on an H200, since no GPU is asked.
#define USUAL_FIXED_PART_NS 720
#define RUN_NS (200 * MILLISECOND)
enum { COMMENT_COLUMNS = 100 };

// Between the sizes and main.cuh. The kernels are the ones that cuprobe measures with.
static const char *const pieces[WAY_COUNT] = {
    [WAY_RUNTIME] = "loop.cu host.cuh launches.cuh plain.cuh",
    [WAY_REUSE] = "loop.cu host.cuh launches.cuh plain.cuh",
    [WAY_PINNED] = "loop.cu host.cuh launches.cuh pinned_data.cuh pinned.cuh",
    [WAY_GRAPH] = "loop.cu host.cuh launches.cuh pinned_data.cuh capture.cuh graph.cuh",
    [WAY_MAPPED] = "loop.cu host.cuh launches.cuh mapped_data.cuh mapped.cuh",
    [WAY_POLL] = "loop.cu host.cuh launches.cuh mapped_data.cuh polling.cuh poll.cuh",
    [WAY_GRAPH_POLL] =
        "loop.cu host.cuh launches.cuh mapped_data.cuh polling.cuh capture.cuh graph_poll.cuh",
    [WAY_FUSED] = "loop.cu host.cuh mapped_data.cuh polling.cuh fused.cuh",
    [WAY_RESIDENT] =
        "loop.cu timer.cuh loop_resident.cu host.cuh mapped_data.cuh polling.cuh resident.cuh",
    [WAY_EVERY10] = "loop.cu host.cuh launches.cuh pinned_data.cuh capture.cuh every10.cuh",
    [WAY_WHILE] = "loop.cu loop_while.cu host.cuh launches.cuh pinned_data.cuh while.cuh",
};

static bool refuse_name(const char *name, Error *error)
{
    Strings names = {0};
    for (size_t i = 0; i < WAY_COUNT; i++)
        if (pieces[i])
            strings_add(&names, loop_ways[i].name);
    char *known = strings_in_words(&names);
    if (find_loop_way(name))
        error_set(error,
                  "the programs use the runtime API, so there is none for '%s'. There are "
                  "programs for %s.",
                  name, known);
    else
        error_set(error, "there is no way '%s'. There are programs for %s.", name, known);
    free(known);
    strings_free(&names);
    return false;
}

static void add_comment(Text *program, const char *sentence)
{
    Strings words = {0};
    strings_split(&words, sentence, ' ');
    size_t line_start = program->length;
    text_add(program, "//");
    for (size_t i = 0; i < words.count; i++) {
        if (program->length - line_start + strlen(words.items[i]) >= COMMENT_COLUMNS) {
            line_start = program->length + 1;
            text_add(program, "\n//");
        }
        text_printf(program, " %s", words.items[i]);
    }
    text_add(program, "\n");
    strings_free(&words);
}

static void add_piece(Text *program, const char *name)
{
    const EmbeddedFile *file = embedded_find(embedded_templates, name);
    text_printf(program, "\n%s", (file ? file : embedded_find(embedded_kernels, name))->data);
}

static void add_heading(Text *program, const LoopShape *loop, const LoopWay *way)
{
    add_comment(program, way->description);
    add_comment(program, "Made by `cuprobe loop`. Build it with: nvcc -O2 -arch=native loop.cu");
    if (loop->kernel_time_ns)
        add_comment(program, phrase("WORK_NS is your kernel time less the fixed part of a "
                                    "profiler's duration, here an H200's %d ns.",
                                    USUAL_FIXED_PART_NS)
                                 .text);
    if (loop->measured_ns)
        add_comment(program, "It has none of a framework's time, so --measured is not in it.");
    if (loop->alloc_bytes && !way_allocates(way))
        add_comment(program, "It allocates nothing in the loop. Do that once, in set_up.");
}

static void add_constant(Text *program, const char *type, const char *name, uint64_t value,
                         const char *meaning)
{
    Phrase definition = phrase("constexpr %s %s = %llu;", type, name, (unsigned long long)value);
    text_printf(program, "%-42s // %s\n", definition.text, meaning);
}

static void add_sizes(Text *program, const LoopShape *loop, const LoopWay *way)
{
    uint64_t work_ns = loop->kernel_time_ns > USUAL_FIXED_PART_NS
                           ? loop->kernel_time_ns - USUAL_FIXED_PART_NS
                           : loop->work_ns;
    LoopShape own = *loop;
    own.measured_ns = 0;
    uint64_t passes = MAX(RUN_NS / loop_guess_ns(&own, way) / way->stride, 1);
    text_add(program, "\n");
    add_constant(program, "size_t", "UPLOAD_BYTES", loop_moved_bytes(loop->upload_bytes),
                 "before the kernels");
    add_constant(program, "size_t", "DOWNLOAD_BYTES", loop_moved_bytes(loop->download_bytes),
                 "after them");
    add_constant(program, "size_t", "ALLOC_BYTES", way_allocates(way) ? loop->alloc_bytes : 0,
                 "allocated and freed in each iteration");
    add_constant(program, "int", "KERNELS", loop->kernels, "in an iteration");
    add_constant(program, "u64", "WORK_NS", work_ns, "of each kernel");
    add_constant(program, "int", "STRIDE", way->stride, "iterations to each upload and download");
    add_constant(program, "int", "ITERATIONS", passes * way->stride,
                 "to time, after as many to warm up");
}

bool write_loop_program(Text *program, const LoopShape *loop, const char *way_name, Error *error)
{
    const LoopWay *way = find_loop_way(way_name);
    if (!way || !pieces[way_kind(way)])
        return refuse_name(way_name, error);
    if (!loop->kernels)
        return FAIL(error, "a program needs a kernel to run. Give it --kernels.");
    if (!loop_fits_way(loop, way, error))
        return FAIL(error, "there is no program for '%s' at these sizes: %s.", way->name,
                    error->message);
    Strings names = {0};
    strings_split(&names, pieces[way_kind(way)], ' ');
    add_heading(program, loop, way);
    add_piece(program, "start.cuh");
    add_sizes(program, loop, way);
    for (size_t i = 0; i < names.count; i++)
        add_piece(program, names.items[i]);
    add_piece(program, "main.cuh");
    strings_free(&names);
    return true;
}
