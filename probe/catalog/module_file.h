// The user's own module, from --module: CUDA source, PTX, a cubin or a fatbin.
#ifndef CUPROBE_CATALOG_MODULE_FILE_H
#define CUPROBE_CATALOG_MODULE_FILE_H

#include "base/list.h"
#include "base/units.h"

#define LARGEST_MODULE (256 * MIB)

typedef enum { MODULE_SOURCE, MODULE_PTX, MODULE_BINARY } ModuleForm;

typedef struct {
    ModuleForm form;
    Text content;    // text is UTF-8 with LF line ends
    Strings options; // for the compiler: the file's own folder for includes, then the user's
    char hash[17];   // of the content and the user's options; it names the file in ids
} ModuleFile;

// Refuses what is no module, or is cut off: the driver takes an image without a length.
bool module_file_read(ModuleFile *file, const char *path, const Strings *options, Error *error);
void module_file_free(ModuleFile *file);

#endif
