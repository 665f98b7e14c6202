#include "base/error.h"

#include "base/list.h"
#include "base/text.h"

static Strings messages;

void error_set(Error *error, const char *format, ...)
{
    Text built = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&built, format, arguments);
    va_end(arguments);
    strings_take(&messages, text_take(&built));
    error->message = messages.items[messages.count - 1];
}

void errors_forget(void)
{
    strings_free(&messages);
}
