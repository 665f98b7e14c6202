// The addresses to which the loader has bound a module's imported symbols.
#ifndef CUPROBE_TRACER_IMPORTS_H
#define CUPROBE_TRACER_IMPORTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The functions that a module calls, and the addresses that it takes.
enum { IMPORTS_OF_CALLS, IMPORTS_OF_DATA };

typedef struct {
    uintptr_t base, end, read_only_start, read_only_end;
    const void *dynamic, *symbols;
    const char *names;
    struct {
        const void *entries;
        size_t start, end;
    } tables[2];
} Imports;

typedef struct {
    const char *name;
    void *_Atomic *place;
    bool is_weak;
} Import;

struct dl_phdr_info;
bool read_imports(const struct dl_phdr_info *info, Imports *imports);
// Uses the table up. False at its end.
bool next_import(Imports *imports, int table, Import *import);
bool links_library(const Imports *imports, const char *prefix);
bool rebind(const Imports *imports, const Import *import, void *address);

#endif
