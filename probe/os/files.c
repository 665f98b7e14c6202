#include "os/files.h"

#include "base/units.h"
#include "os/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *shown_path(const char *path)
{
    return same_text(path, "-") ? "standard input" : path;
}

static bool too_large(const char *path, uint64_t limit_bytes, Error *error)
{
    return FAIL(error, "%s is larger than the limit of %s.", shown_path(path),
                format_bytes((double)limit_bytes).text);
}

bool read_file(const char *path, uint64_t limit_bytes, Text *content, Error *error)
{
    if (os_is_directory(path))
        return FAIL(error, "cannot read %s: it is a folder.", path);
    if (os_file_bytes(path) > (int64_t)limit_bytes)
        return too_large(path, limit_bytes, error);
    FILE *file = os_open_input(path);
    if (!file)
        return FAIL(error, "cannot read %s: %s.", path, strerror(errno));
    char chunk[16384];
    for (size_t count = sizeof chunk; count == sizeof chunk && content->length <= limit_bytes;) {
        count = fread(chunk, 1, sizeof chunk, file);
        text_add_bytes(content, chunk, count);
    }
    int cause = ferror(file) ? errno : 0;
    if (file != stdin)
        fclose(file);
    if (!cause && content->length <= limit_bytes)
        return true;
    text_free(content);
    return cause ? FAIL(error, "cannot read %s: %s.", shown_path(path), strerror(cause))
                 : too_large(path, limit_bytes, error);
}

const char *file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/' || (*path == '\\' && os_is_windows()))
            name = path + 1;
    return name;
}

char *folder_of(const char *path)
{
    int length = (int)(file_name(path) - path);
    return length ? format_string("%.*s", MAX(length - 1, 1), path) : copy_string(".");
}

static void add_matching_children(Strings *children, const char *folder, const char *pattern)
{
    Strings names = {0};
    if (!strchr(pattern, '*'))
        strings_add(&names, pattern);
    else if (os_list_directory(folder, &names))
        strings_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        if (glob_matches(pattern, names.items[i]))
            strings_take(
                children,
                format_string("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", names.items[i]));
    strings_free(&names);
}

void add_matching_folders(Strings *folders, const char *root, const char *pattern)
{
    Strings steps = {0};
    Strings level = {0};
    if (*pattern)
        strings_split(&steps, pattern, '/');
    strings_add(&level, root);
    for (size_t step = 0; step < steps.count; step++) {
        Strings next = {0};
        for (size_t i = 0; i < level.count; i++)
            add_matching_children(&next, level.items[i], steps.items[step]);
        strings_free(&level);
        level = next;
    }
    for (size_t i = 0; i < level.count; i++)
        if (os_is_directory(level.items[i]))
            strings_add_once(folders, level.items[i]);
    strings_free(&level);
    strings_free(&steps);
}
