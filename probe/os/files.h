// Reading files and walking folders, the same on every platform.
#ifndef CUPROBE_OS_FILES_H
#define CUPROBE_OS_FILES_H

#include "base/list.h"
#include "base/text.h"

// Reads a file, or standard input for "-", into the empty `content`. A larger one is refused.
bool read_file(const char *path, uint64_t limit_bytes, Text *content, Error *error);
// "standard input" for "-".
const char *shown_path(const char *path);
const char *file_name(const char *path);
// "." if the path names no folder. The caller frees it.
char *folder_of(const char *path);
// Adds the folders that match `pattern`, which may have wildcards, beneath `root`.
void add_matching_folders(Strings *folders, const char *root, const char *pattern);

#endif
