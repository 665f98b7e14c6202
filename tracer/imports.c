#include "imports.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

// The loader has relocated these addresses, except in the vDSO.
static void read_dynamic_section(Imports *imports)
{
    size_t relative_count = 0;
    for (const ElfW(Dyn) *entry = imports->dynamic; entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_val;
        const void *address = (const void *)(value + (value < imports->base ? imports->base : 0));
        if (entry->d_tag == DT_SYMTAB)
            imports->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            imports->names = address;
        else if (entry->d_tag == DT_JMPREL || entry->d_tag == DT_RELA)
            imports->tables[entry->d_tag == DT_RELA].entries = address;
        else if (entry->d_tag == DT_PLTRELSZ || entry->d_tag == DT_RELASZ)
            imports->tables[entry->d_tag == DT_RELASZ].end = value / sizeof(ElfW(Rela));
        else if (entry->d_tag == DT_RELACOUNT)
            relative_count = value;
    }
    // Those come first, name no symbol, and can be a million.
    imports->tables[IMPORTS_OF_DATA].start = relative_count;
}

bool read_imports(const struct dl_phdr_info *info, Imports *imports)
{
    *imports = (Imports){.base = info->dlpi_addr};
    for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++) {
        uintptr_t start = imports->base + header->p_vaddr;
        if (header->p_type == PT_DYNAMIC)
            imports->dynamic = (const void *)start;
        if (header->p_type == PT_LOAD)
            imports->end = start + header->p_memsz;
        if (header->p_type == PT_GNU_RELRO) {
            imports->read_only_start = start;
            imports->read_only_end = start + header->p_memsz;
        }
    }
    if (imports->dynamic)
        read_dynamic_section(imports);
    return imports->symbols && imports->names;
}

bool next_import(Imports *imports, int table, Import *import)
{
    const ElfW(Rela) *entries = imports->tables[table].entries;
    while (entries && imports->tables[table].start < imports->tables[table].end) {
        const ElfW(Rela) *entry = &entries[imports->tables[table].start++];
        const ElfW(Sym) *symbol = (const ElfW(Sym) *)imports->symbols + ELF64_R_SYM(entry->r_info);
        uintptr_t place = imports->base + entry->r_offset;
        if (symbol->st_name && symbol->st_shndx == SHN_UNDEF && place % sizeof(void *) == 0) {
            *import = (Import){imports->names + symbol->st_name, (void *_Atomic *)place,
                               ELF64_ST_BIND(symbol->st_info) == STB_WEAK};
            return true;
        }
    }
    return false;
}

bool links_library(const Imports *imports, const char *prefix)
{
    for (const ElfW(Dyn) *entry = imports->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strncmp(imports->names + entry->d_un.d_val, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

// mprotect could take the page away from a loader that is still relocating it in another thread.
bool rebind(const Imports *imports, const Import *import, void *address)
{
    uintptr_t place = (uintptr_t)import->place;
    if (place < imports->read_only_start || place >= imports->read_only_end) {
        *import->place = address;
        return true;
    }
    int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    bool is_written =
        memory >= 0 && pwrite(memory, &address, sizeof address, (off_t)place) == sizeof address;
    if (memory >= 0)
        close(memory);
    return is_written;
}
