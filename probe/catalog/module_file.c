#include "catalog/module_file.h"

#include "base/decode.h"
#include "base/random.h"
#include "os/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ELF_HEADER_BYTES = 64, ELF_MACHINE_CUDA = 190, FATBIN_HEADER_BYTES = 16 };
#define ELF_MAGIC 0x464C457FU
#define FATBIN_MAGIC 0xBA55ED50U

// A little-endian field; 0 beyond the end.
static uint64_t field(const Text *content, size_t offset, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = bytes; i > 0 && offset + bytes <= content->length; i--)
        value = value << 8 | (unsigned char)content->data[offset + i - 1];
    return value;
}

static bool holds(const Text *content, uint64_t offset, uint64_t bytes)
{
    return offset <= content->length && bytes <= content->length - offset;
}

// The tables of sections and of segments come last in a cubin.
static bool check_cubin(const Text *content, const char *path, Error *error)
{
    if (content->length >= ELF_HEADER_BYTES && field(content, 18, 2) != ELF_MACHINE_CUDA)
        return FAIL(error,
                    "%s is host code, not a cubin. Make one with `nvcc -cubin`, or take it "
                    "out of a program with `cuobjdump -xelf all`.",
                    path);
    return (content->length >= ELF_HEADER_BYTES &&
            holds(content, field(content, 32, 8), field(content, 54, 2) * field(content, 56, 2)) &&
            holds(content, field(content, 40, 8), field(content, 58, 2) * field(content, 60, 2))) ||
           FAIL(error, "%s is a cubin that was cut off.", path);
}

static bool check_fatbin(const Text *content, const char *path, Error *error)
{
    return (content->length >= FATBIN_HEADER_BYTES &&
            holds(content, field(content, 6, 2), field(content, 8, 8))) ||
           FAIL(error, "%s is a fatbin that was cut off.", path);
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(file_name(path), '.');
    return dot && same_text_any_case(dot + 1, extension);
}

static bool classify(ModuleFile *file, const char *path, Error *error)
{
    Text *content = &file->content;
    file->form = MODULE_BINARY;
    if (field(content, 0, 4) == ELF_MAGIC)
        return check_cubin(content, path, error);
    if (field(content, 0, 4) == FATBIN_MAGIC)
        return check_fatbin(content, path, error);
    decode_text(content);
    if (strspn(content->data, " \t\n") == content->length)
        return FAIL(error, "%s is empty.", path);
    bool is_text = strlen(content->data) == content->length;
    file->form = has_extension(path, "cu") ? MODULE_SOURCE : MODULE_PTX;
    bool is_ptx = strstr(content->data, ".version") && strstr(content->data, ".target");
    return (is_text && (file->form == MODULE_SOURCE || is_ptx)) ||
           FAIL(error, "%s is no module: not a cubin, a fatbin, PTX, or source in a .cu file.",
                path);
}

bool module_file_read(ModuleFile *file, const char *path, const Strings *options, Error *error)
{
    *file = (ModuleFile){0};
    if (same_text(path, "-"))
        return FAIL(error, "--module needs a file, as every worker reads it.");
    bool read =
        read_file(path, LARGEST_MODULE, &file->content, error) && classify(file, path, error);
    if (read && options->count > 0 && file->form != MODULE_SOURCE)
        read = FAIL(error, "--module-option is for a .cu file, and %s is already compiled.", path);
    if (!read) {
        module_file_free(file);
        return false;
    }
    char *folder = folder_of(path);
    strings_take(&file->options, format_string("--include-path=%s", folder));
    free(folder);
    uint64_t hash = hash_bytes(HASH_START, file->content.data, file->content.length);
    for (size_t i = 0; i < options->count; i++) {
        strings_add(&file->options, options->items[i]);
        hash = hash_bytes(hash, options->items[i], strlen(options->items[i]) + 1);
    }
    snprintf(file->hash, sizeof file->hash, "%016llx", (unsigned long long)hash);
    return true;
}

void module_file_free(ModuleFile *file)
{
    text_free(&file->content);
    strings_free(&file->options);
}
