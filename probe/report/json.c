#include "report/format.h"

static bool write_json(Text *out, const Report *report, const Terminal *terminal)
{
    (void)terminal;
    json_print(out, report->json);
    return true;
}

const Format json_format = {"json", {".json"}, 0, .write = write_json};
